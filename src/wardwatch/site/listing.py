"""A site's incidents and decisions, for the terminal and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.phrases import counted
from wardwatch.devices.device import Device
from wardwatch.incidents.json_report import incident_fields
from wardwatch.incidents.terminal import print_incident, time_text
from wardwatch.store.decisions import COMMENT, Decision
from wardwatch.store.incidents import Reviewed
from wardwatch.store.suppressions import Scope
from wardwatch.text import printable, rfc3339

LISTED, _FLOWS_SHOWN = 200, 10


def reviewed_fields(reviewed: Reviewed) -> dict[str, Any]:
    return incident_fields(reviewed.incident) | {
        name: value for name, value in vars(reviewed).items() if name != "incident"
    }


def decision_fields(decision: Decision, hidden: int) -> dict[str, Any]:
    times = {name: getattr(decision, name) for name in ("made", "expires", "undone")}
    return (
        asdict(decision)
        | {name: time and rfc3339(time * SECOND) for name, time in times.items()}
        | {"hides": hidden}
    )


def decision_line(decision: Decision, hidden: int) -> str:
    subject = Scope(**decision.scope) if decision.scope else decision.incident
    parts = [
        f"Decision {decision.number}: {decision.action}{' on' * (decision.action == COMMENT)} {subject}",
        decision.reason,
        decision.note,
    ]
    parts.append(f"by {decision.author} at {time_text(decision.made * SECOND)}")
    if decision.undone:
        parts.append(f"undone by {decision.undone_by} at {time_text(decision.undone * SECOND)}")
    elif decision.expires:
        parts.append(f"until {time_text(decision.expires * SECOND)}; hides {counted(hidden, 'incident')}")
    return printable("; ".join(filter(None, parts)))


def print_incidents(shown: Sequence[Reviewed], more: int, hidden: int) -> None:
    console, table = Console(highlight=False), _table("Id", "Severity", "Status", "What")
    for one in shown:
        incident = one.incident
        what = f"{incident.summary}\n{incident.kind}, last seen {time_text(incident.last_seen)}"
        table.add_row(
            incident.id,
            str(incident.severity),
            one.status,
            Text("\n".join(map(printable, what.rsplit("\n", 1)))),
        )
    console.print(table if shown else "No incidents.")
    if more:
        console.print(f"And {more:,} more; --search narrows the list, and --format json gives it whole.")
    if hidden:
        console.print(f"{hidden:,} dismissed or suppressed; --all lists them.")


def print_details(
    reviewed: Reviewed,
    devices: Sequence[Device],
    flows: pl.DataFrame | None,
    decisions: Sequence[tuple[Decision, int]],
) -> None:
    console = Console(highlight=False)
    print_incident(console, reviewed.incident, {device.id: device for device in devices}, in_full=True)
    reason = f" ({reviewed.reason})" if reviewed.reason else ""
    last_seen = time_text(reviewed.incident.last_seen)
    if reviewed.sensors:
        last_seen += f", by {' and '.join(reviewed.sensors)}{'; still going on' * reviewed.ongoing}"
    console.print(Text(f"\nLast seen {last_seen}. Revision {reviewed.revision}, {reviewed.status}{reason}."))
    for decision in decisions:
        console.print(Text(decision_line(*decision)))
    if flows is not None:
        table = _table("Start", "Source", "Destination", "Service", "Bytes out", "Bytes in", "State")
        for flow in flows.head(_FLOWS_SHOWN).iter_rows(named=True):
            service = "/".join(str(part) for part in (flow["protocol"], flow["dst_port"]) if part is not None)
            sizes = ("" if size is None else f"{size:,}" for size in (flow["src_bytes"], flow["dst_bytes"]))
            table.add_row(
                f"{flow['start']:%X}",
                Text(flow["src_addr"]),
                Text(flow["dst_addr"]),
                service,
                *sizes,
                Text(flow["state"] or ""),
            )
        console.print("\nSome of its flows; --format json gives all their features.", table)


def _table(*titles: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in titles:
        table.add_column(title, overflow="fold", no_wrap=title in ("Id", "Severity", "Status"))
    return table
