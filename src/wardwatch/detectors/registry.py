"""Every detector that needs no training."""

from wardwatch.detectors.arp_spoofing import ArpSpoofing
from wardwatch.detectors.cleartext import Cleartext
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
from wardwatch.detectors.udp_flood import UdpFlood

# Where several find the same incident, the first here puts it into words.
DETECTORS = (
    ArpSpoofing,
    Cleartext,
    PortScan,
    Fingerprinting,
    Sweep,
    SynFlood,
    Reflection,
    UdpFlood,
    IcmpFlood,
    ConnectionExhaustion,
    MqttConnectFlood,
    MqttPublishFlood,
    PasswordGuessing,
    DnsTunnel,
    IcmpTunnel,
    SteppingStone,
)
