"""Reads the payloads of metered packets into messages."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wardwatch.buffers import Recycler
from wardwatch.capture.packets import PacketBatch
from wardwatch.flows.inspection import (
    MESSAGES_PER_PACKET,
    SENDER,
    SENDER_SLOTS,
    Inspection,
    inspect_packets,
)
from wardwatch.flows.rewrites import new_segments
from wardwatch.flows.streams import new_streams
from wardwatch.flows.terminals import new_terminals
from wardwatch.kernels import Bytes, Table
from wardwatch.protocols.last_times import LAST_TIME, LAST_TIME_SLOTS
from wardwatch.protocols.messages import CURSOR, MAX_LINE_BYTES, MESSAGE, Outbox
from wardwatch.protocols.registry import TALK
from wardwatch.protocols.statements import STATEMENT, STATEMENTS_PER_PACKET

_TEXT_BYTES_PER_MESSAGE = 48


class Messages(NamedTuple):
    rows: Table
    text: Bytes
    statements: Table = np.empty(0, STATEMENT)


class Inspector:
    def __init__(self, flows: int, batch_rows: int) -> None:
        last_told, last_asked, self._facts_told = np.zeros((3, LAST_TIME_SLOTS), LAST_TIME)
        talks, senders = np.zeros(flows + 1, TALK), np.zeros(SENDER_SLOTS, SENDER)
        self._state = Inspection(
            talks, new_streams(flows), last_told, last_asked, senders, new_segments(), new_terminals()
        )
        self._batch_rows, self._rows, self._texts = batch_rows, Recycler(), Recycler()
        self._statements = Recycler()
        self._cursor = np.zeros(1, CURSOR)
        # With this, the digest of a password tells nothing about it.
        self._cursor["secret"] = secrets.randbits(63)
        self._outbox = self._new_outbox()

    @property
    def losses(self) -> dict[str, int]:
        return {"messages": int(self._cursor[0].lost), "stream_gaps": int(self._state.streams.pool[0].gaps)}

    def add(self, batch: PacketBatch, placements: Table) -> Iterator[int]:
        """Yields whenever the outbox is full and has to be taken, with the tick that it has reached."""
        row = 0
        while (row := inspect_packets(self._state, *batch, placements, row, self._outbox)) >= 0:
            yield int(placements[row].tick)

    def take(self) -> Messages:
        cursor = self._cursor[0]
        _, rows, text, statements, _ = self._outbox
        taken = Messages(rows[: cursor.rows], text[: cursor.text], statements[: cursor.statements])
        cursor.rows = cursor.text = cursor.statements = 0
        self._outbox = self._new_outbox()
        return taken

    def _new_outbox(self) -> Outbox:
        text_bytes = self._batch_rows * _TEXT_BYTES_PER_MESSAGE + MESSAGES_PER_PACKET * MAX_LINE_BYTES
        rows = self._rows.empty(self._batch_rows + MESSAGES_PER_PACKET, MESSAGE)
        statements = self._statements.empty(self._batch_rows + STATEMENTS_PER_PACKET, STATEMENT)
        text = self._texts.empty(text_bytes, np.uint8)
        return Outbox(self._cursor, rows, text, statements, self._facts_told)
