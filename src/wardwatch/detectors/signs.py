"""What several detectors ask of a row of activity."""

import polars as pl

from wardwatch.capture import packets
from wardwatch.flows.state import State

_protocol, _state, _port = pl.col("protocol"), pl.col("state"), pl.col("src_port")

IS_TCP = (_protocol == packets.TCP) & pl.col("has_ports")
IS_UDP = _protocol == packets.UDP
IS_ARP = _protocol == packets.ARP
IS_PING = ((_protocol == packets.ICMP) & (_port == 8)) | ((_protocol == packets.ICMPV6) & (_port == 128))

# The source sent something to one host; this leaves out flows of which only the replies were captured.
IS_DIRECTED = pl.col("src_spoke") & ~pl.col("to_group")
IS_UNANSWERED = _state == State.UNANSWERED.value
# A client's ACK proves that it was answered, even where the capture lacks the other direction.
NEVER_CONNECTED = IS_TCP & (_state <= State.HALF_OPEN.value)
SENT_SYN = (pl.col("src_flags") & packets.SYN) != 0

# Turns a flow of which only replies were captured, so that `src` is whoever sent the packets.
AS_SENT = [
    pl.when("src_spoke").then(name).otherwise(opposite)
    for name, opposite in (("src", "dst"), ("dst", "src"), ("src_port", "dst_port"), ("dst_port", "src_port"))
]
