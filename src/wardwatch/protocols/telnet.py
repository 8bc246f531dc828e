"""Telnet (RFC 854): failed logins, told from what the server says after it asks for a password."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols.facts import tell_exposure
from wardwatch.protocols.messages import Exposure, Kind, Outbox, emit
from wardwatch.wire import lower, mix, u8

PORTS = (23, 2323)
STATE = {"telnet_said": "i8", "telnet_typed": "i8", "telnet_patience": "u2", "telnet_answered": "?"}

_IAC, _WILL, _DONT = 255, 251, 254
_VERDICT_WITHIN_BYTES = 96


def _ending(phrase: bytes) -> int:
    """A phrase is known by its last seven bytes, so that it can be found across segments with no buffer."""
    return int.from_bytes(phrase[-7:])


_PASSWORD_PROMPT = _ending(b"password")
# A refusal, or a new prompt for the user's name.
_REFUSALS = tuple(
    map(_ending, (b"incorrec", b" failed", b"failure", b"invalid", b" denied", b"login: ", b"sername"))
)
_WELCOMES = tuple(map(_ending, (b"last lo", b"last fa", b"welcome")))  # as in "Last failed login"


def without_text(said: int) -> int:
    """Of the server's last bytes, only those that begin a phrase. The parser finds the same with them."""
    phrases = (_PASSWORD_PROMPT, *_REFUSALS, *_WELCOMES)
    endings = ((said & (1 << 8 * length) - 1, 8 * (7 - length)) for length in range(6, 0, -1))
    return next((ending for ending, rest in endings if any(one >> rest == ending for one in phrases)), 0)


@inline
def recognises(data: Bytes) -> bool:
    return len(data) >= 3 and u8(data, 0) == _IAC and _WILL <= u8(data, 1) <= _DONT and u8(data, 2) < 50


@subroutine
def parse(data: Bytes, from_client: bool, talk: Record, outbox: Outbox) -> Int:
    for at in range(len(data)):
        byte = u8(data, at)
        if not from_client:
            _hear_server(lower(byte), talk, outbox)
        elif byte in (0x0A, 0x0D):
            if talk.telnet_patience and not talk.telnet_answered:
                tell_exposure(outbox, Exposure.PASSWORD)
            talk.telnet_answered = True
        elif 0x20 <= byte < 0x7F:
            talk.telnet_typed = mix(talk.telnet_typed or outbox.cursor[0].secret, byte)
    return len(data)


@inline
def _hear_server(byte: Int, talk: Record, outbox: Outbox) -> None:
    talk.telnet_said = (talk.telnet_said << 8 | byte) & 0xFFFFFFFFFFFFFF
    prompted = talk.telnet_said == _PASSWORD_PROMPT
    if talk.telnet_patience:
        talk.telnet_patience -= 1
        if talk.telnet_answered and (prompted or talk.telnet_said in _REFUSALS):
            failure = emit(outbox, Kind.LOGIN_FAILED)
            failure.to_client = True
            failure.value = 1
            failure.digest = talk.telnet_typed
            talk.telnet_typed = talk.telnet_patience = 0
    if byte in (0x23, 0x24, 0x3E) or talk.telnet_said in _WELCOMES:  # # $ and > are the prompts of shells
        talk.telnet_patience = 0
    if prompted:
        talk.telnet_patience = _VERDICT_WITHIN_BYTES
        talk.telnet_answered = False
