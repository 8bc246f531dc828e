"""What several detectors ask of a row of activity."""

import polars as pl

from wardwatch.capture import packets
from wardwatch.flows.direction import FIRST_EPHEMERAL_PORT
from wardwatch.flows.state import State

_SYSTEM_PORTS = 1024
_protocol, _state, _port = pl.col("protocol"), pl.col("state"), pl.col("src_port")

IS_TCP = (_protocol == packets.TCP) & pl.col("has_ports")
IS_UDP = _protocol == packets.UDP
IS_ARP = _protocol == packets.ARP
IS_PING = ((_protocol == packets.ICMP) & (_port == 8)) | ((_protocol == packets.ICMPV6) & (_port == 128))

IS_ICMP_ERROR = ((_protocol == packets.ICMP) & _port.is_in([3, 4, 5, 11, 12])) | (
    (_protocol == packets.ICMPV6) & (_port < 128)
)
ASKS_FOR_TIME_OR_MASK = (_protocol == packets.ICMP) & _port.is_in([13, 17])

# The source sent something to one host; this leaves out flows of which only the replies were captured.
IS_DIRECTED = pl.col("src_spoke") & ~pl.col("to_group")
IS_UNANSWERED = _state == State.UNANSWERED.value
# A client's ACK proves that it was answered, even where the capture lacks the other direction.
NEVER_CONNECTED = IS_TCP & (_state <= State.HALF_OPEN.value)
SENT_SYN = (pl.col("src_flags") & packets.SYN) != 0
MET_NO_CONNECTION = (pl.col("dst_packets") == 0) | (
    (pl.col("dst_flags") & ~pl.lit(packets.ACK, pl.UInt8)) == packets.RST
)

# Keep-alives and late replies look like probes too, but they go to the ports of clients.
_empty, _dst_port = pl.col("src_payload") == 0, pl.col("dst_port")
IS_ACK_PROBE = (
    IS_TCP & ((pl.col("src_flags") & (packets.SYN | packets.RST | packets.ACK)) == packets.ACK) & _empty
)
IS_ACK_PROBE &= MET_NO_CONNECTION & (_dst_port < FIRST_EPHEMERAL_PORT)
IS_UDP_PROBE = IS_UDP & IS_UNANSWERED & pl.col("has_ports") & (_empty | (_dst_port < _SYSTEM_PORTS))

# Turns a flow of which only replies were captured, so that `src` is whoever sent the packets.
AS_SENT = [
    pl.when("src_spoke").then(name).otherwise(opposite)
    for name, opposite in (("src", "dst"), ("dst", "src"), ("src_port", "dst_port"), ("dst_port", "src_port"))
]
