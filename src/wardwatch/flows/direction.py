"""Decides which end of a new flow is its source, the client, from the first packet seen."""

import numpy as np

from wardwatch.capture.network import icmp_counterpart
from wardwatch.capture.packets import ACK, ARP, ARP_REPLY, ICMP, ICMPV6, RST, SYN, TCP, is_to_group
from wardwatch.kernels import Record, inline

FIRST_EPHEMERAL_PORT = 32768

# Services above the system ports that are common in hospitals, or in reflected floods.
_SERVICES = (
    *(1433, 1434, 1521, 1812, 1813, 1883, 1900, 2049, 2575, 2761, 2762, 3283, 3306, 3389, 3478, 3702),
    *(5060, 5353, 5355, 5432, 5683, 5684, 5900, 8080, 8443, 8883, 11112, 11211, 24105, 47808),
)
IS_SERVICE_PORT = np.zeros(65536, np.bool_)
IS_SERVICE_PORT[[*range(1, 1024), *_SERVICES]] = True


@inline
def is_reply(packet: Record) -> bool:
    if not packet.has_ports or is_to_group(packet):
        return False
    if packet.protocol == ARP:
        return packet.src_port == ARP_REPLY
    if packet.protocol in (ICMP, ICMPV6):
        counterpart = icmp_counterpart(packet.protocol, packet.src_port)
        is_ipv4_reply = packet.src_port in (0, 9, 14, 16, 18)
        return counterpart >= 0 and (
            is_ipv4_reply if packet.protocol == ICMP else packet.src_port > counterpart
        )
    if packet.protocol == TCP and (packet.flags & SYN or not packet.flags & (ACK | RST)):
        return packet.flags & ACK != 0
    if IS_SERVICE_PORT[packet.src_port] != IS_SERVICE_PORT[packet.dst_port]:
        return IS_SERVICE_PORT[packet.src_port]
    return packet.protocol == TCP and packet.src_port < FIRST_EPHEMERAL_PORT <= packet.dst_port
