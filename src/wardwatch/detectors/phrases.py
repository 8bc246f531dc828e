"""Numbers in plain words, and pieces of Wireshark display filters."""

from collections.abc import Iterable

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.ledger import Case

CHECK_WITH_STAFF = "Ask clinical staff whether a device is in use before you block, unplug or restart it."
_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    if seconds < 1:
        return "under a second"
    length, unit = next(((length, unit) for length, unit in _UNITS if seconds >= 2 * length), (1, "second"))
    return counted(round(seconds / length), unit)


def span(case: Case) -> str:
    return duration(case["last"] - case["first"])


def size(count: int) -> str:
    scale, unit = next(
        ((10**p, unit) for p, unit in ((9, "GB"), (6, "MB"), (3, "kB")) if count >= 10**p), (1, "")
    )
    return f"{count / scale:,.1f} {unit}" if unit else counted(count, "byte")


def is_one_of(field: str, values: Iterable[object]) -> str:
    texts = list(map(str, values))
    return f"{field} == {texts[0]}" if len(texts) == 1 else f"{field} in {{{', '.join(texts)}}}"


def address_filter(end: str, addresses: list[str]) -> str:
    """`end` is src, dst or addr."""
    families = {"ip": [a for a in addresses if ":" not in a], "ipv6": [a for a in addresses if ":" in a]}
    tests = [is_one_of(f"{family}.{end}", members) for family, members in families.items() if members]
    return tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"


def hosts_filter(case: Case, column: str, end: str = "") -> str:
    """Empty where the case has more addresses than it lists."""
    complete = case.values[column].count == len(case.values[column].top)
    return address_filter(end or column, case.addresses(column)) if complete else ""


def all_of(*tests: str) -> str:
    return " && ".join(filter(None, tests))


def between(case: Case) -> str:
    """Packets in both directions between a case's sources and targets."""
    return all_of(hosts_filter(case, "src", "addr"), hosts_filter(case, "dst", "addr"))
