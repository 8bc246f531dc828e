"""Passes on what a packet says about its sender. Devices repeat themselves, so most of it is dropped here."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols.last_times import is_due
from wardwatch.protocols.messages import MAX_TEXT_BYTES, Exposure, Fact, Kind, Outbox, emit, write_text
from wardwatch.wire import mix, mix_bytes, u8

FACT_EVERY_TICKS = 30
_COLLECTOR_FOR_TICKS = 7 * 86_400


@subroutine
def tell_fact(outbox: Outbox, fact: Int, text: Bytes, mac: Int) -> None:
    """`fact` is the value of a Fact. With a `mac` of 0 it is about the sender."""
    start, end = 0, min(len(text), MAX_TEXT_BYTES)
    while start < end and u8(text, end - 1) <= 0x20:
        end -= 1
    while start < end and u8(text, start) <= 0x20:
        start += 1
    if start < end and is_news(outbox, mix_bytes(mix(mix(1, fact), mac), text[start:end])):
        message = emit(outbox, Kind.FACT)
        message.code, message.mac = fact, mac
        write_text(outbox, text[start:end])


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
