"""SSH (RFC 4253, RFC 4252): whether a login failed, told from the sizes of encrypted messages.

After the key exchange the server accepts a service, and then answers each attempt. Its refusals are all
the same size. Its message of success is the only one that is shorter than the acceptance.
"""

from wardwatch.kernels import Bytes, Int, Record, inline
from wardwatch.protocols.messages import NEED_MORE, Kind, Outbox, emit
from wardwatch.wire import be32, find, literal, spells, u8

STATE = {
    "ssh_client_phase": "u1",
    "ssh_server_phase": "u1",
    "ssh_asked": "?",  # the client has sent something that the server has not answered yet
    "ssh_logged_in": "?",
    "ssh_last_refused": "?",
    "ssh_refusals": "u2",
    "ssh_request_bytes": "u4",
    "ssh_acceptance_bytes": "u4",
    "ssh_refusal_bytes": "u4",
    "ssh_answer_bytes": "u4",
}

_BANNER = literal(b"ssh-")
_GREETING, _KEY_EXCHANGE, _ENCRYPTED = 0, 1, 2
_NEWLINE, _NEW_KEYS = 0x0A, 21
_MAX_BANNER_BYTES, _MAX_PACKET_BYTES = 255, 35000
_MAX_REFUSAL_BYTES = 200  # anything longer is a notice to users
_MOST_KEYS_OFFERED = 10  # each further refusal is a failure, whatever comes after it
_SESSION_BYTES = 8192  # no server says this much to a client that it keeps out


@inline
def recognises(data: Bytes) -> bool:
    return spells(data, 0, _BANNER) and len(data) > 5 and u8(data, 5) == 0x2E


@inline
def parse(data: Bytes, from_client: bool, talk: Record, outbox: Outbox) -> Int:
    phase = talk.ssh_client_phase if from_client else talk.ssh_server_phase
    if phase == _ENCRYPTED:
        if from_client:
            _note_request(len(data), talk)
        elif not talk.ssh_logged_in:
            _weigh_answer(len(data), talk)
            if talk.ssh_refusals > _MOST_KEYS_OFFERED:
                talk.ssh_refusals -= 1
                failure = emit(outbox, Kind.LOGIN_FAILED)
                failure.to_client, failure.value = True, 1
        return len(data)
    if phase == _GREETING:
        used = find(data, _NEWLINE, 0) + 1
        if used > len(data) and len(data) < _MAX_BANNER_BYTES:
            return NEED_MORE
        phase = _KEY_EXCHANGE if recognises(data) else _GREETING
    elif len(data) < 6:
        return NEED_MORE
    elif be32(data, 0) > _MAX_PACKET_BYTES:
        return len(data)
    else:
        used = 4 + be32(data, 0)
        phase = _ENCRYPTED if u8(data, 5) == _NEW_KEYS else _KEY_EXCHANGE
    if from_client:
        talk.ssh_client_phase = phase
    else:
        talk.ssh_server_phase = phase
    return used


@inline
def close(from_client: bool, talk: Record, outbox: Outbox) -> None:
    """Only a connection that ends with no success has failed: clients often offer several keys first."""
    if talk.ssh_refusals and not talk.ssh_logged_in and (talk.ssh_last_refused or talk.ssh_refusals > 2):
        failure = emit(outbox, Kind.LOGIN_FAILED)
        failure.to_client = not from_client
        failure.value = max(1, talk.ssh_refusals - 1)  # the first request only asks which methods there are
    talk.ssh_refusals = 0


@inline
def _note_request(size: Int, talk: Record) -> None:
    if talk.ssh_asked and talk.ssh_answer_bytes and not talk.ssh_refusals:
        # The first refusal shared a segment with a notice, or with a list of extensions.
        talk.ssh_refusals = 1
    talk.ssh_asked, talk.ssh_request_bytes = True, size


@inline
def _weigh_answer(size: Int, talk: Record) -> None:
    # The end of the key exchange may cross the client's request, but the true acceptance is as long as that.
    corrects = talk.ssh_asked and not talk.ssh_answer_bytes and size == talk.ssh_request_bytes
    if not talk.ssh_acceptance_bytes or (corrects and size < talk.ssh_acceptance_bytes):
        talk.ssh_acceptance_bytes = size if talk.ssh_asked else 0
        talk.ssh_asked = False
        return
    talk.ssh_answer_bytes += size
    if size < min(talk.ssh_acceptance_bytes, _MAX_REFUSAL_BYTES) or talk.ssh_answer_bytes > _SESSION_BYTES:
        talk.ssh_logged_in = True
    elif talk.ssh_asked and size <= _MAX_REFUSAL_BYTES:
        talk.ssh_refusal_bytes = talk.ssh_refusal_bytes or size
        talk.ssh_last_refused = size == talk.ssh_refusal_bytes
        talk.ssh_refusals += talk.ssh_last_refused
        talk.ssh_asked = False
