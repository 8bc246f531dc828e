"""What was in the input, and what became of each packet or row."""

from dataclasses import dataclass, field

from wardwatch.capture.packets import Fate
from wardwatch.capture.reader import Reading
from wardwatch.flows.meter import Meter


@dataclass(frozen=True)
class Summary:
    packets: int
    bytes: int
    flows: int
    first_seen: int | None  # nanoseconds since 1970
    last_seen: int | None
    skipped: dict[str, int]  # packets that are in no flow, by reason
    shares: dict[str, float]  # of all packets: one_way, duplicated and truncated
    evicted: dict[str, int]  # entries dropped from full tables, by table
    hidden: dict[str, int] = field(default_factory=dict)  # incidents that verdicts keep out of sight
    warnings: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)  # inputs that could not be read to their end
    rows: int = 0  # of logs, in which `skipped` counts rows
    lacking: list[str] = field(default_factory=list)  # what a capture would have shown, and the logs do not
    not_run: dict[str, str] = field(default_factory=dict)  # the detectors that need it, each with the reason


def summarise(meter: Meter, reading: Reading, evicted: dict[str, int]) -> Summary:
    totals, fates = meter.totals, meter.memory.fates.tolist()
    counts = {
        "one_way": totals.one_way,
        "duplicated": fates[Fate.DUPLICATE] + fates[Fate.RELAYED_COPY],
        "truncated": totals.truncated,
    }
    return Summary(
        packets=int(totals.packets),
        bytes=int(totals.bytes),
        flows=int(totals.flows),
        first_seen=int(totals.first_time) or None,
        last_seen=int(totals.last_time) or None,
        skipped={fate.name.lower(): fates[fate] for fate in Fate if fate != Fate.USED and fates[fate]},
        shares={name: round(int(count) / max(int(totals.packets), 1), 4) for name, count in counts.items()},
        evicted={name: count for name, count in ({"flows": int(totals.evicted)} | evicted).items() if count},
        warnings=reading.warnings + ([] if totals.packets else ["no packets in the input"]),
        damage=reading.damage,
    )
