"""Passes on what a packet says about its sender. Devices repeat themselves, so most of it is dropped here."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols.last_times import is_due
from wardwatch.protocols.messages import MAX_TEXT_BYTES, Exposure, Fact, Kind, Outbox, emit, write_text
from wardwatch.protocols.words import trim
from wardwatch.wire import mix, mix_bytes

FACT_EVERY_TICKS = 30
_COLLECTOR_FOR_TICKS = 7 * 86_400


@subroutine
def tell_fact(outbox: Outbox, fact: Int, text: Bytes, mac: Int) -> None:
    """`fact` is the value of a Fact. With a `mac` of 0 it is about the sender."""
    start, end = trim(text[:MAX_TEXT_BYTES])
    if begin_fact(outbox, fact, text[start:end], mac):
        write_text(outbox, text[start:end])


@inline
def begin_fact(outbox: Outbox, fact: Int, text: Bytes, mac: Int) -> bool:
    """If the text is news, start its message, for the caller to write."""
    if len(text) and is_news(outbox, mix_bytes(mix(mix(1, fact), mac), text)):
        message = emit(outbox, Kind.FACT)
        message.code, message.mac = fact, mac
        return True
    return False


@subroutine
def tell_role(outbox: Outbox, role: Int, mac: Int = 0) -> None:
    """`role` is the value of a Role."""
    if is_news(outbox, mix(mix(mix(1, Fact.ROLE.value), role), mac)):
        message = emit(outbox, Kind.FACT)
        message.code, message.value, message.mac = Fact.ROLE.value, role, mac


@subroutine
def tell_exposure(outbox: Outbox, exposure: Exposure) -> None:
    if is_news(outbox, mix(outbox.cursor[0].receiver, exposure.value)):
        emit(outbox, Kind.IN_THE_CLEAR).code = exposure.value


@inline
def is_news(outbox: Outbox, digest: Int) -> bool:
    """Whether the sender has not lately said this on this service's port."""
    cursor = outbox.cursor[0]
    return is_due(outbox.told, mix(mix(cursor.sender, cursor.port), digest), cursor.tick, FACT_EVERY_TICKS)


@inline
def note_collector(outbox: Outbox, host: Int) -> None:
    """A host that takes in results or images passes them on under the names of the devices that made them."""
    is_due(outbox.told, mix(host, 1 << 32), outbox.cursor[0].tick, 0)


@inline
def is_from_collector(outbox: Outbox) -> bool:
    cursor = outbox.cursor[0]
    return not is_due(outbox.told, mix(cursor.sender, 1 << 32), cursor.tick, _COLLECTOR_FOR_TICKS, False)
