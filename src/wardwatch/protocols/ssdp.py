"""SSDP (UPnP Device Architecture 2.0): the type and software of a device that announces itself."""

from wardwatch.kernels import Bytes, subroutine
from wardwatch.protocols.facts import tell_fact
from wardwatch.protocols.messages import Fact, Outbox
from wardwatch.protocols.words import contains
from wardwatch.wire import find, literal, spells

_NOTIFY, _SEARCH, _ANSWER = map(literal, (b"notify * http/1.", b"m-search * http/1.", b"http/1.1 200"))
_SERVER, _NOTIFIED_TYPE, _FOUND_TYPE, _DEVICE = map(literal, (b"server:", b"nt:", b"st:", b":device:"))
_NEWLINE = 0x0A


@subroutine
def parse(data: Bytes, outbox: Outbox) -> bool:
    if not (spells(data, 0, _NOTIFY) or spells(data, 0, _ANSWER)):
        return spells(data, 0, _SEARCH)
    at, end = 0, find(data, _NEWLINE, 0)
    while end < len(data):
        line = data[at:end]
        if spells(line, 0, _SERVER):
            tell_fact(outbox, Fact.APPLICATION.value, line[len(_SERVER) :], 0)
        elif (spells(line, 0, _NOTIFIED_TYPE) or spells(line, 0, _FOUND_TYPE)) and contains(line, _DEVICE):
            tell_fact(outbox, Fact.SERVICE.value, line[len(_FOUND_TYPE) :], 0)
        at, end = end + 1, find(data, _NEWLINE, end + 1)
    return True
