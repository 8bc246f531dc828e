"""The names by which one header announces the next: EtherTypes, and codes of our own above them."""

from wardwatch.capture.packets import Fate
from wardwatch.kernels import Int, Record, inline

IPV4, ARP_FRAME, ERSPAN_III, ETHERNET, IPV6 = 0x0800, 0x0806, 0x22EB, 0x6558, 0x86DD
MPLS, MPLS_MULTICAST, PPP, PPPOE, ERSPAN_II = 0x8847, 0x8848, 0x880B, 0x8864, 0x88BE
LLDP_FRAME = 0x88CC
VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
MAX_802_3_LENGTH = 1500  # an EtherType up to here is a length, and an LLC header follows

LLC, ANY_IP, LOOPBACK, SLL, SLL2, RADIOTAP, WIFI, CISCO_HDLC, GRE, VXLAN, GENEVE, OTHER, DONE = range(
    0x10000, 0x1000D
)


@inline
def stop(packet: Record, fate: Fate) -> tuple[Int, Int]:
    """End the decoding of a packet. Like every layer it returns the next layer and where that starts."""
    packet.fate = fate.value
    return DONE, 0


@inline
def too_short(packet: Record) -> tuple[Int, Int]:
    return stop(packet, Fate.HEADERS_CUT_OFF if packet.truncated else Fate.MALFORMED)
