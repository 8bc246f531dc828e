"""Matches the keys typed into a remote terminal (Send packets) with their echoes, by size and time alone.

It reads no payload, so it serves SSH, Telnet and captures of headers alike. Times are in nanoseconds.
"""

import numpy as np

from wardwatch.kernels import Int, Record, Table, inline, record
from wardwatch.protocols.messages import Kind, Outbox, emit
from wardwatch.wire import serial_difference

PORTS = (22, 23)
STATE = {"has_terminal": "?"}
MILLISECOND = 1_000_000
MAX_WAITING = 32  # OpenSSH's chaff fills this on a link with a round trip of 640 ms

TERMINAL = record(
    link_time="i8",  # the shortest wait for a TCP acknowledgement
    usual="i8",  # the echo time of late, or 0 after a pause in which it may have changed
    last_send="i8",
    pause_start="i8",
    pause="i8",
    client_next="u4",
    server_next="u4",
    acknowledged="u4",
    send_bytes="u4",
    key_bytes="u4",
    turns="u2",
    same_size="u1",
    haste="u1",
    waiting="u1",
    strays="u1",  # echoes in a row for which no key was waiting
    passed_over="u1",  # keys whose echoes may yet come, late
    heard="?",  # from the server, ever
    answered="?",  # since the last send
    announced="?",
)
# A packet from the client that has had no answer yet.
SEND = record(time="i8", ack_time="i8", end="u4", length="u4")

_MAX_KEY_BYTES = 200  # one key inside two layers of SSH, each with a 64-byte MAC
_PADDING_BYTES = 16  # an echo may be a cipher block longer or shorter than its key
_COLOUR_BYTES = 64  # or longer by the escape sequences of a shell that highlights
_NO_ECHO_BYTES = _MAX_KEY_BYTES + _COLOUR_BYTES + 1
_SAME_SIZE_TO_BE_KEYS = 3
_MAX_ECHO_TIME = 3000 * MILLISECOND
_MIN_PAUSE = 20 * MILLISECOND
_BACKLOG_ECHOES = 3  # a shell that is still echoing is not pausing
_TYPING_BREAK = 700 * MILLISECOND
_AT_ONCE = MILLISECOND
# From version 9.5, OpenSSH sends a key or a decoy every 20 ms. Nobody keeps that up by hand.
_CHAFF_GAP, _CHAFF_HASTE, _MAX_HASTE = 30 * MILLISECOND, 2, 32


@inline
def note_send(terminal: Record, sends: Table, time: Int, seq: Int, size: Int) -> None:
    end = (seq + size) & 0xFFFFFFFF
    if terminal.last_send and serial_difference(end, terminal.client_next) <= 0:
        return  # sent again
    hasty = time - terminal.last_send < _CHAFF_GAP and size == terminal.send_bytes <= _MAX_KEY_BYTES
    terminal.haste = min(_MAX_HASTE, terminal.haste + 1) if hasty else max(0, np.int64(terminal.haste) - 2)
    terminal.same_size = (
        min(_SAME_SIZE_TO_BE_KEYS, terminal.same_size + 1) if size == terminal.send_bytes else 1
    )
    if terminal.same_size == _SAME_SIZE_TO_BE_KEYS and size <= _MAX_KEY_BYTES:
        terminal.key_bytes = size
    if terminal.same_size < _SAME_SIZE_TO_BE_KEYS:
        terminal.turns = min(0xFFFF, np.int64(terminal.turns) + terminal.answered)
    terminal.client_next, terminal.send_bytes, terminal.last_send, terminal.answered = end, size, time, False
    if size > _MAX_KEY_BYTES:
        terminal.waiting = 0  # so that a file transfer costs next to nothing
    while terminal.waiting == MAX_WAITING or (terminal.waiting and time - sends[0].time > _MAX_ECHO_TIME):
        _remove(terminal, sends, 0)
    send = sends[terminal.waiting]
    send.time, send.ack_time, send.end, send.length = time, 0, end, size
    terminal.waiting += 1


@inline
def note_acknowledgement(terminal: Record, sends: Table, time: Int, ack: Int) -> None:
    terminal.acknowledged = ack
    for number in range(terminal.waiting):
        send = sends[number]
        if not send.ack_time and serial_difference(ack, send.end) >= 0:
            send.ack_time = max(1, time - send.time)
            terminal.link_time = min(terminal.link_time or send.ack_time, send.ack_time)


@inline
def note_answer(terminal: Record, sends: Table, time: Int, seq: Int, size: Int, outbox: Outbox) -> None:
    end = (seq + size) & 0xFFFFFFFF
    if terminal.heard and serial_difference(end, terminal.server_next) <= 0:
        return  # sent again
    terminal.server_next, terminal.heard = end, True
    key_bytes, received = np.int64(terminal.key_bytes), _count_received(terminal, sends)
    # Echoes that were ready at once travel in one packet.
    echoes = size // key_bytes if key_bytes and size % key_bytes == 0 and size <= received * key_bytes else 0
    if terminal.haste < _CHAFF_HASTE:
        if echoes > 1 and not terminal.usual:
            echoes = 0  # more likely the prompt after a password
        stray = size == key_bytes and not received
        terminal.strays = min(_BACKLOG_ECHOES, terminal.strays + 1) if stray else 0
        if received or not terminal.answered or terminal.strays == _BACKLOG_ECHOES:
            terminal.pause_start = time
        _note_output(terminal, time)
    elif echoes:
        echoes = _settle_decoys(terminal, sends, time, echoes)
        received, size = _count_received(terminal, sends) if echoes else 0, echoes * key_bytes
        if echoes:
            terminal.pause_start = 0  # somebody is typing, not waiting
        elif terminal.usual < terminal.link_time + _CHAFF_GAP // 2:
            terminal.usual = 0  # it was learned from decoys
    else:  # among chaff, all that shows is the time from one output to the next
        _note_output(terminal, time)
        terminal.pause_start, size = time, _NO_ECHO_BYTES
    terminal.answered = True
    if received:
        _match(terminal, sends, time, (size, echoes, received), outbox)


@inline
def _note_output(terminal: Record, time: Int) -> None:
    if terminal.pause_start and time - terminal.pause_start >= _MIN_PAUSE:
        terminal.pause = max(terminal.pause, time - terminal.pause_start)
        terminal.usual = terminal.passed_over = 0


@inline
def _settle_decoys(terminal: Record, sends: Table, time: Int, echoes: Int) -> Int:
    """The first server answers a decoy as it receives it. Returns how many echoes are left for real keys."""
    number = _count_received(terminal, sends) - 1
    while echoes and (
        sends[number].end == terminal.acknowledged
        or time - sends[number].time - sends[number].ack_time < _AT_ONCE
    ):
        _remove(terminal, sends, number)
        number, echoes = number - 1, echoes - 1
    return echoes


@inline
def _match(terminal: Record, sends: Table, time: Int, answer: tuple[Int, Int, Int], outbox: Outbox) -> None:
    """An echo settles one key and those before it. Other output settles all that the server has received."""
    size, echoes, received = answer
    number = _likeliest(terminal, sends, received, time)
    echo_time, excess = time - sends[number].time, size - np.int64(sends[number].length)
    is_output = abs(excess) > _PADDING_BYTES and not echoes
    too_soon = 4 * echo_time < 3 * terminal.usual
    if too_soon and terminal.passed_over and not is_output:
        terminal.passed_over -= 1
        return
    if echoes or -_PADDING_BYTES <= excess <= _COLOUR_BYTES:
        _tell_keystroke(terminal, sends[number], time, outbox)
        drift = min(echo_time - terminal.usual, terminal.usual) // 4
        terminal.usual = echo_time if too_soon or not terminal.usual else terminal.usual + drift
    terminal.passed_over = 0 if is_output else number
    for _ in range(received if is_output else min(received, max(number + 1, echoes))):
        _remove(terminal, sends, 0)


@inline
def _likeliest(terminal: Record, sends: Table, received: Int, time: Int) -> Int:
    """The key whose wait is nearest the usual one. Strict order would go wrong for good after one key with no
    echo of its own: a Tab, or one whose echo shared a message with the next."""
    number, expected = 0, time - terminal.usual
    for later in range(1, received):
        if terminal.usual:
            better = abs(sends[later].time - expected) < abs(sends[number].time - expected)
        else:  # the first since a break in the typing, which leaves out a password
            better = sends[later].time - sends[later - 1].time > _TYPING_BREAK
        number = later if better else number
    return number


@inline
def _tell_keystroke(terminal: Record, send: Record, time: Int, outbox: Outbox) -> None:
    if send.length != terminal.key_bytes or not 0 < time - send.time <= _MAX_ECHO_TIME:
        return
    if not terminal.announced:
        _tell(outbox, Kind.TYPING, terminal.link_time, terminal.turns)
    if terminal.pause:
        _tell(outbox, Kind.PAUSE, terminal.pause, 0)
    terminal.pause, terminal.announced = 0, True
    kind = Kind.HIDDEN_KEYSTROKE if terminal.haste >= _CHAFF_HASTE else Kind.KEYSTROKE
    _tell(outbox, kind, time - send.time, send.ack_time // MILLISECOND)


@inline
def _tell(outbox: Outbox, kind: Kind, value: Int, code: Int) -> None:
    message = emit(outbox, kind)
    message.value, message.code, message.to_client = value, min(0xFFFF, np.int64(code)), True


@inline
def _count_received(terminal: Record, sends: Table) -> Int:
    count = 0
    while count < terminal.waiting and sends[count].ack_time:
        count += 1
    return count


@inline
def _remove(terminal: Record, sends: Table, number: Int) -> None:
    terminal.waiting -= 1
    for later in range(number, np.int64(terminal.waiting)):
        sends[later] = sends[later + 1]
