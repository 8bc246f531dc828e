"""A scan as a short text for people."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wardwatch.detectors.finding import Severity
from wardwatch.detectors.phrases import counted, duration, size
from wardwatch.devices.device import Device
from wardwatch.flows.summary import Summary
from wardwatch.incidents.incident import Incident
from wardwatch.text import printable, rfc3339

INCIDENTS_SHOWN, ALARMS_IN_FULL = 20, 5
_WORTH_EXPLAINING = 0.05
_HIDDEN_BY = {
    "one_way": "One-way traffic hides whether a probe was answered or a login failed, so small sweeps and "
    "password guessing can be missed. If there is no scan or flood, check that the mirror copies both directions.",
    "duplicated": "Duplicates are counted once and hide nothing, but they take up room on the mirror port.",
    "truncated": "Truncated packets hide payloads, and with them tunnels, password guessing and MQTT floods.",
}
_COLOURS = dict(zip(Severity, ("cyan", "blue", "yellow", "red", "magenta"), strict=True))


def print_report(
    console: Console, summary: Summary, devices: Sequence[Device], incidents: Sequence[Incident]
) -> None:
    if not summary.packets and not summary.rows:
        console.print(f"No {'rows' if summary.lacking else 'packets'}, so nothing was checked.")
        return
    for line in _overview(summary, len(devices)):
        console.print(Text(line))
    alarms = sum(incident.is_alarm for incident in incidents)
    notices = f", {counted(len(incidents) - alarms, 'notice')}" if len(incidents) > alarms else ""
    console.print(Text(f"\n{counted(alarms, 'alarm') if alarms else 'No alarms'}{notices}.", "bold"))
    by_id = {device.id: device for device in devices}
    for number, incident in enumerate(incidents[:INCIDENTS_SHOWN]):
        print_incident(console, incident, by_id, in_full=incident.is_alarm and number < ALARMS_IN_FULL)
    if alarms > ALARMS_IN_FULL or len(incidents) > INCIDENTS_SHOWN:
        console.print(
            f"\n--format json gives all {len(incidents):,} incidents, each with its numbers, advice and filter."
        )


def _overview(summary: Summary, devices: int) -> list[str]:
    period = ""
    if summary.first_seen is not None and summary.last_seen is not None:
        period = (
            f" over {duration(summary.last_seen - summary.first_seen)} from {time_text(summary.first_seen)}"
        )
    found = f"{period}: {counted(summary.flows, 'flow')}, {counted(devices, 'device')}."
    if summary.rows:
        return [counted(summary.rows, "log row") + found, *caveats(summary)]
    shares = ", ".join(
        f"{_percent(share)} {name.replace('_', '-')}" for name, share in summary.shares.items()
    )
    amount = f"{counted(summary.packets, 'packet')} ({size(summary.bytes)})"
    return [amount + found, f"Of the packets, {shares}.", *caveats(summary)]


def caveats(summary: Summary) -> list[str]:
    """What the scan may have missed, or left out."""
    lines = [_HIDDEN_BY[name] for name, share in summary.shares.items() if share >= _WORTH_EXPLAINING]
    for reason in dict.fromkeys(summary.not_run.values()):
        names = [name for name, why in summary.not_run.items() if why == reason]
        lines.append(f"Could not run, as {reason}: {', '.join(names)}.")
    for title, counts in (
        ("Rows that are no flow of their own" if summary.rows else "In no flow", summary.skipped),
        ("Incidents not shown", summary.hidden),
        ("Dropped to keep memory bounded", summary.evicted),
    ):
        if counts:
            reasons = (
                f"{count:,} {name.replace('_', ' ').replace(' ip', ' IP')}" for name, count in counts.items()
            )
            lines.append(f"{title}: {', '.join(reasons)}.")
    return lines


def print_incident(
    console: Console, incident: Incident, devices: Mapping[str, Device], in_full: bool
) -> None:
    severity = (str(incident.severity).upper(), f"bold {_COLOURS[incident.severity]}")
    console.print(
        Text.assemble(
            "\n", severity, f"  {incident.kind}  {time_text(incident.first_seen)}  ", (incident.id, "dim")
        )
    )
    details = Table.grid(padding=(0, 2))
    details.add_column(style="dim", no_wrap=True)
    details.add_column(overflow="fold")
    rows = [("What", incident.summary)]
    rows += [
        ("Also", other["summary"])
        for other in incident.evidence.get("other_findings", [])[: None if in_full else 2]
    ]
    if in_full:
        rows += [("Device", _described(devices[one])) for one in incident.devices[:3] if one in devices]
        rows += [("Numbers", _numbers(incident)), ("Advice", incident.advice)]
        rows += [("ATT&CK", " ".join(incident.technique))] if incident.technique else []
    for name, text in rows:
        details.add_row(name, Text(printable(text)))
    console.print(Padding(details, (0, 0, 0, 2), expand=False))
    if in_full:  # on one unbroken line, so that it can be copied
        console.print(
            Text.assemble(("  Filter   ", "dim"), printable(incident.wireshark_filter)), soft_wrap=True
        )


def _described(device: Device) -> str:
    parts = device.label, device.role, device.maker, device.latest("model"), device.asset.location
    return ", ".join(filter(None, parts))


def _numbers(incident: Incident) -> str:
    def shown(value: object) -> str:
        if isinstance(value, list):
            return " ".join(map(str, value[:5])) + (" …" if len(value) > 5 else "")
        return (
            ("yes" if value else "no")
            if isinstance(value, bool)
            else f"{value:,}"
            if isinstance(value, int)
            else str(value)
        )

    facts = {
        name: value
        for name, value in incident.evidence.items()
        if name not in ("threshold", "other_findings")
    }
    return ", ".join(
        f"{name.replace('_', ' ')} {shown(value)}" for name, value in facts.items() if value != []
    )


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def time_text(nanoseconds: int) -> str:
    return f"{rfc3339(nanoseconds)[:19].replace('T', ' ')} UTC"
