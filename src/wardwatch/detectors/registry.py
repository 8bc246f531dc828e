"""Every detector that needs no training."""

from collections.abc import Collection

from wardwatch.detectors.arp_spoofing import ArpSpoofing
from wardwatch.detectors.arp_sweep import ArpSweep
from wardwatch.detectors.bad_list import BadList
from wardwatch.detectors.cleartext import Cleartext
from wardwatch.detectors.clinical.altered_readings import AlteredReadings
from wardwatch.detectors.clinical.bulk_retrieval import BulkRetrieval
from wardwatch.detectors.clinical.impossible_readings import ImpossibleReadings
from wardwatch.detectors.clinical.impostor import Impostor
from wardwatch.detectors.clinical.replayed_messages import ReplayedMessages
from wardwatch.detectors.clinical.rewritten_packets import RewrittenPackets
from wardwatch.detectors.clinical.title_guessing import TitleGuessing
from wardwatch.detectors.clinical.wildcard_subscription import WildcardSubscription
from wardwatch.detectors.connection_exhaustion import ConnectionExhaustion
from wardwatch.detectors.dns_tunnel import DnsTunnel
from wardwatch.detectors.fingerprinting import Fingerprinting
from wardwatch.detectors.icmp_flood import IcmpFlood
from wardwatch.detectors.icmp_tunnel import IcmpTunnel
from wardwatch.detectors.mqtt_flood import MqttConnectFlood, MqttPublishFlood
from wardwatch.detectors.outward_sweep import OutwardSweep
from wardwatch.detectors.password_guessing import PasswordGuessing
from wardwatch.detectors.port_scan import PortScan
from wardwatch.detectors.reflection import Reflection
from wardwatch.detectors.stepping_stone import SteppingStone
from wardwatch.detectors.suricata_alerts import SuricataAlerts
from wardwatch.detectors.sweep import Sweep
from wardwatch.detectors.syn_flood import SynFlood
from wardwatch.detectors.tcp_flood import TcpFlood
from wardwatch.detectors.udp_flood import UdpFlood
from wardwatch.logs.harvest import Evidence

# Where several find the same incident, the first here puts it into words.
DETECTORS = (
    ArpSpoofing,
    Cleartext,
    PortScan,
    Fingerprinting,
    Sweep,
    OutwardSweep,
    ArpSweep,
    SynFlood,
    Reflection,
    TcpFlood,
    UdpFlood,
    IcmpFlood,
    ConnectionExhaustion,
    MqttConnectFlood,
    MqttPublishFlood,
    PasswordGuessing,
    RewrittenPackets,
    AlteredReadings,
    ImpossibleReadings,
    ReplayedMessages,
    Impostor,
    TitleGuessing,
    BulkRetrieval,
    WildcardSubscription,
    DnsTunnel,
    IcmpTunnel,
    SteppingStone,
    BadList,
    SuricataAlerts,
)

# Their sources speak in another device's name, so what those say about themselves is not believed.
POSING_DETECTORS = (Impostor.name, ReplayedMessages.name)

# What each needs of a log. One that is not named needs the contents of packets, which no log has.
_NEEDS: dict[type, Evidence | None] = {
    **dict.fromkeys((PortScan, Sweep, SynFlood, Reflection, UdpFlood, IcmpFlood), Evidence.FLOWS),
    **dict.fromkeys((OutwardSweep, TcpFlood, ConnectionExhaustion), Evidence.TCP_STATES),
    Fingerprinting: Evidence.TCP_FLAGS,
    ArpSweep: Evidence.ARP,
    DnsTunnel: Evidence.DNS,
    PasswordGuessing: Evidence.LOGINS,
    BadList: None,
    SuricataAlerts: None,
}


def without_evidence(lacking: Collection[str]) -> dict[str, str]:
    """The detectors that cannot run on logs which lack these things, each with the reason."""
    needs = {detector.name: _NEEDS.get(detector, Evidence.PACKETS) for detector in DETECTORS}
    return {name: f"the logs have no {need}" for name, need in needs.items() if need in lacking}
