"""Follows the connections that may carry a terminal, in a bounded table, and hands their packets to the matcher."""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import ACK, RST, SYN
from wardwatch.kernels import Record, Table, inline
from wardwatch.protocols import keystrokes
from wardwatch.protocols.messages import App, Outbox

# Flows whose slots lie a multiple of this apart share a row, and each starts afresh when it takes it over.
MAX_TERMINALS = 1 << 14


class Terminals(NamedTuple):
    owners: Table
    terminals: Table  # the last row stays blank, to clear others with
    sends: Table


def new_terminals() -> Terminals:
    return Terminals(
        np.zeros(MAX_TERMINALS, np.int32),
        np.zeros(MAX_TERMINALS + 1, keystrokes.TERMINAL),
        np.zeros((MAX_TERMINALS, keystrokes.MAX_WAITING), keystrokes.SEND),
    )


@inline
def follow(state: Terminals, packet: Record, placement: Record, talk: Record, outbox: Outbox) -> None:
    """Where the capture lacks payloads or a connection's start, only the port tells its protocol."""
    server_port = np.int64(packet.src_port if placement.is_reply else packet.dst_port)
    by_port = talk.app == App.UNKNOWN.value and server_port in keystrokes.PORTS
    if not (by_port or talk.app == App.SSH.value or talk.app == App.TELNET.value):
        return
    if packet.flags & (SYN | RST | ACK) != ACK:
        return
    row, size = np.int64(placement.slot) % MAX_TERMINALS, np.int64(packet.payload_bytes)
    if not talk.has_terminal or state.owners[row] != placement.slot:
        if not size:
            return
        state.terminals[row] = state.terminals[-1]
        state.owners[row], talk.has_terminal = placement.slot, True
    terminal, sends, seq = state.terminals[row], state.sends[row], np.int64(packet.seq)
    if placement.is_reply:
        keystrokes.note_acknowledgement(terminal, sends, packet.time, np.int64(packet.ack))
        if size:
            keystrokes.note_answer(terminal, sends, packet.time, seq, size, outbox)
    elif size:
        keystrokes.note_send(terminal, sends, packet.time, seq, size)
