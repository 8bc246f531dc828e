"""Every detector that needs no training."""

from wardwatch.detectors.arp_spoofing import ArpSpoofing
from wardwatch.detectors.arp_sweep import ArpSweep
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
from wardwatch.detectors.password_guessing import PasswordGuessing
from wardwatch.detectors.port_scan import PortScan
from wardwatch.detectors.reflection import Reflection
from wardwatch.detectors.stepping_stone import SteppingStone
from wardwatch.detectors.sweep import Sweep
from wardwatch.detectors.syn_flood import SynFlood
from wardwatch.detectors.tcp_flood import TcpFlood
from wardwatch.detectors.udp_flood import UdpFlood

# Where several find the same incident, the first here puts it into words.
DETECTORS = (
    ArpSpoofing,
    Cleartext,
    PortScan,
    Fingerprinting,
    Sweep,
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
)

# Their sources speak in another device's name, so what those say about themselves is not believed.
POSING_DETECTORS = (Impostor.name, ReplayedMessages.name)
