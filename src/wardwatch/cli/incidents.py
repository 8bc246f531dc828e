"""`wardwatch incidents`: list, show and judge a site's incidents."""

import getpass
import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, Typer

from wardwatch.cli.capture_options import OptionalSiteFolder
from wardwatch.cli.progress import warn
from wardwatch.cli.scan import Format, OutputFormat
from wardwatch.cli.scanning import open_site
from wardwatch.errors import InputError

if TYPE_CHECKING:
    from wardwatch.site.folder import Site
    from wardwatch.site.review import Review
    from wardwatch.store.decisions import Decision

app = Typer(invoke_without_command=True)

Reason = StrEnum(
    "Reason", {"FALSE_ALARM": "false-alarm", "AUTHORISED": "authorised", "DUPLICATE": "duplicate"}
)
IncidentId = Annotated[str, Argument(metavar="ID", help="An incident's id, or the start of it.")]
Author = Annotated[str | None, Option(metavar="NAME", help="By default, your login name.")]
Note = Annotated[str | None, Option(metavar="TEXT")]
Everything = Annotated[bool, Option("--all", help="Include dismissed and suppressed incidents.")]


@app.callback()
def incidents(
    context: Context,
    site: OptionalSiteFolder = None,
    everything: Everything = False,
    output_format: OutputFormat = Format.text,
) -> None:
    """List, show, confirm, dismiss, suppress and comment on a site's incidents."""
    context.obj = site
    if context.invoked_subcommand is None:
        list_incidents(context, site, everything, output_format)
    elif everything or output_format != Format.text:
        raise InputError(f"put --all and --format after `{context.invoked_subcommand}`")


@app.command("list")
def list_incidents(
    context: Context,
    site: OptionalSiteFolder = None,
    everything: Everything = False,
    output_format: OutputFormat = Format.text,
    search: Annotated[
        str, Option(metavar="WORDS", help="Only those with these words: an address, a device's name, a kind.")
    ] = "",
) -> None:
    """List the incidents, the gravest first."""
    from wardwatch.site import listing
    from wardwatch.store.incident_queries import IncidentFilter, search_incidents
    from wardwatch.store.incidents import CONFIRMED, OPEN
    from wardwatch.store.retention import lost_alarms

    opened, as_json = _open(context, site)[0], output_format == Format.json
    wanted = IncidentFilter(statuses=() if everything else (OPEN, CONFIRMED), text=search)
    with opened.reading() as connection:
        page = search_incidents(connection, opened.network, wanted, limit=None if as_json else listing.LISTED)
        losses = lost_alarms(connection)
    if as_json:
        print(json.dumps({"incidents": list(map(listing.reviewed_fields, page.items))}, indent=2))
    else:
        listing.print_incidents(page.items, page.total - len(page.items), page.by_status.total() - page.total)
    warn(opened.warnings + losses)


@app.command()
def show(
    context: Context,
    incident: IncidentId,
    site: OptionalSiteFolder = None,
    output_format: OutputFormat = Format.text,
) -> None:
    """Show one incident with its flows, verdicts and comments."""
    from wardwatch.site import listing

    opened, review = _open(context, site)
    reviewed, flows = review.incident(incident)
    decisions = review.decisions(reviewed.incident.id)
    if output_format == Format.json:
        details = {"flows": json.loads(flows.write_json()) if flows is not None else []}
        details["decisions"] = [listing.decision_fields(*one) for one in decisions]
        print(json.dumps(listing.reviewed_fields(reviewed) | details, indent=2))
    else:
        listing.print_details(reviewed, opened.devices(reviewed.incident.devices), flows, decisions)


@app.command()
def confirm(
    context: Context,
    incident: IncidentId,
    site: OptionalSiteFolder = None,
    author: Author = None,
    note: Note = None,
) -> None:
    """Record that an incident was real."""
    _tell(_open(context, site)[1].confirm(incident, author or getpass.getuser(), note))


@app.command()
def dismiss(
    context: Context,
    incident: IncidentId,
    reason: Annotated[
        Reason, Option(case_sensitive=False, help="Only a false alarm changes what counts as normal.")
    ],
    site: OptionalSiteFolder = None,
    author: Author = None,
    note: Note = None,
) -> None:
    """Record that an incident needs no action."""
    _tell(_open(context, site)[1].dismiss(incident, reason.value, author or getpass.getuser(), note))


@app.command()
def suppress(
    context: Context,
    reason: Annotated[str, Option(metavar="TEXT")],
    incident: Annotated[
        str | None, Argument(metavar="[ID]", help="Take the scope from this incident.")
    ] = None,
    kind: Annotated[str | None, Option(metavar="KIND")] = None,
    detector: Annotated[str | None, Option(metavar="NAME")] = None,
    source: Annotated[list[str] | None, Option(metavar="NETWORK")] = None,
    target: Annotated[list[str] | None, Option(metavar="NETWORK")] = None,
    days: Annotated[float, Option(help="When it expires.")] = 30,
    site: OptionalSiteFolder = None,
    author: Author = None,
) -> None:
    """Hide past and future incidents within a scope, for a time."""
    from wardwatch.store.suppressions import Scope

    review = _open(context, site)[1]
    parts: dict[str, Any] = {"kind": kind and kind.lower(), "detector": detector and detector.lower()}
    parts |= {"sources": tuple(source or ()), "targets": tuple(target or ())}
    given = {name: value for name, value in parts.items() if value}
    scope = replace(Scope.of(review.incident(incident)[0].incident), **given) if incident else Scope(**given)
    decision = review.suppress(scope, reason, author or getpass.getuser(), days)
    _tell(*next(one for one in review.decisions() if one[0].number == decision.number))


@app.command()
def comment(
    context: Context,
    incident: IncidentId,
    text: Annotated[str, Argument(metavar="TEXT")],
    site: OptionalSiteFolder = None,
    author: Author = None,
) -> None:
    """Add a comment to an incident. Leave out anything about a patient."""
    _tell(_open(context, site)[1].comment(incident, text, author or getpass.getuser()))


@app.command()
def history(
    context: Context, site: OptionalSiteFolder = None, output_format: OutputFormat = Format.text
) -> None:
    """List every verdict, suppression and comment, with what each suppression hides."""
    from wardwatch.site import listing

    decisions = _open(context, site)[1].decisions()
    if output_format == Format.json:
        print(json.dumps({"decisions": [listing.decision_fields(*one) for one in decisions]}, indent=2))
    else:
        print("\n".join(listing.decision_line(*one) for one in decisions) or "No decisions.")


@app.command()
def undo(
    context: Context,
    number: Annotated[int, Argument(min=1, max=1 << 31, help="A decision's number, as `history` lists it.")],
    site: OptionalSiteFolder = None,
    author: Author = None,
) -> None:
    """Take back a verdict, suppression or comment, and all that it taught."""
    _tell(_open(context, site)[1].undo(number, author or getpass.getuser()))


def _open(context: Context, folder: Path | None) -> tuple["Site", "Review"]:
    from wardwatch.site.review import Review

    if not (folder or context.obj):
        raise InputError("give --site, the folder that keeps the incidents")
    site = open_site(folder or context.obj, create=False)
    return site, Review(site)


def _tell(decision: "Decision", hidden: int = 0) -> None:
    from wardwatch.site.listing import decision_line

    print(decision_line(decision, hidden))
