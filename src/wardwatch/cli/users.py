"""`wardwatch users`: the console's accounts and API tokens."""

import getpass
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scan import Format, OutputFormat
from wardwatch.cli.scanning import open_site
from wardwatch.errors import InputError
from wardwatch.extras import require_extra
from wardwatch.text import rfc3339

if TYPE_CHECKING:
    from wardwatch.site.accounts import Accounts

app = Typer(no_args_is_help=True, help="Manage the console's accounts and API tokens.")

RoleName = StrEnum("RoleName", ["viewer", "analyst"])
Name = Annotated[str, Argument(metavar="NAME", help="The account's name.")]
_MAX_LINE = 4096


@app.command()
def add(
    name: Name,
    site: SiteFolder,
    role: Annotated[
        RoleName,
        Option(case_sensitive=False, help="A viewer looks; an analyst also judges, edits and uploads."),
    ] = RoleName.viewer,
    no_password: Annotated[
        bool, Option("--no-password", help="For a program, which uses tokens only.")
    ] = False,
) -> None:
    """Make an account. Asks for its password, or reads it from standard input."""
    _accounts(site, create=True).add(name, role.value, None if no_password else _ask_password())
    print(f"Added the {role} {name.strip()}.")


@app.command("list")
def list_accounts(site: SiteFolder, output_format: OutputFormat = Format.text) -> None:
    """List the accounts."""
    rows = [{"name": one.name, "role": one.role, "made": _day(one.made)} for one in _accounts(site).all()]
    _show("accounts", rows, output_format)


@app.command()
def password(name: Name, site: SiteFolder) -> None:
    """Set an account's password, and end its sessions."""
    _accounts(site).set_password(name, _ask_password())
    print("The password is set, and the account's sessions have ended. Its API tokens still work.")


@app.command()
def role(name: Name, role: Annotated[RoleName, Argument(case_sensitive=False)], site: SiteFolder) -> None:
    """Change an account's role. It applies at once."""
    _accounts(site).set_role(name, role.value)
    print(f"The account's role is now {role}.")


@app.command()
def remove(name: Name, site: SiteFolder) -> None:
    """Remove an account, with its sessions and tokens."""
    _accounts(site).remove(name)
    print("Removed the account, with its sessions and tokens.")


@app.command()
def link(name: Name, site: SiteFolder) -> None:
    """Print a link that logs in once, within 15 minutes, without the password."""
    require_extra("console")
    from wardwatch.console.exposure import login_link, public_origin
    from wardwatch.site.accounts import Accounts

    opened = open_site(site, create=False)
    print(login_link(public_origin(opened.settings.console), Accounts(opened).new_link(name)))


@app.command()
def token(
    name: Name,
    site: SiteFolder,
    label: Annotated[str, Option(metavar="TEXT", help="What it is for.")] = "",
    days: Annotated[float, Option(help="When it expires.")] = 365,
    read_only: Annotated[bool, Option("--read-only", help="Give it a viewer's rights only.")] = False,
) -> None:
    """Make an API token with an account's rights, and print it."""
    secret, made = _accounts(site).new_token(name, label, days, read_only)
    print(
        f"Token {made.id} ({made.role}) lasts until {_day(made.expires)}. It is shown only now.",
        file=sys.stderr,
    )
    print(secret)


@app.command()
def tokens(site: SiteFolder, output_format: OutputFormat = Format.text) -> None:
    """List the API tokens in force."""
    rows = [
        {"id": one.id, "account": one.account, "role": one.role}
        | {"made": _day(one.made), "expires": _day(one.expires), "label": one.label or ""}
        for one in _accounts(site).tokens()
    ]
    _show("tokens", rows, output_format)


@app.command()
def revoke(
    token_id: Annotated[str, Argument(metavar="ID", help="As `tokens` lists it.")], site: SiteFolder
) -> None:
    """Revoke an API token."""
    _accounts(site).revoke_token(token_id)
    print("Revoked the token.")


def _accounts(folder: Path, create: bool = False) -> "Accounts":
    require_extra("console")
    from wardwatch.site.accounts import Accounts

    return Accounts(open_site(folder, create=create))


def _ask_password() -> str:
    """Never an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline(_MAX_LINE).rstrip("\r\n").removeprefix("\ufeff")
    typed = getpass.getpass("Password: ")
    if getpass.getpass("Again: ") != typed:
        raise InputError("the two passwords differ")
    return typed


def _day(seconds: int) -> str:
    return rfc3339(seconds * 10**9).partition("T")[0]


def _show(title: str, rows: list[dict[str, str]], output_format: Format) -> None:
    from rich.console import Console
    from rich.table import Table

    if output_format == Format.json:
        print(json.dumps({title: rows}, indent=2))
    elif rows:
        table = Table(*map(str.capitalize, rows[0]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row.values())
        Console(highlight=False, markup=False, emoji=False).print(table)
    else:
        print(f"No {title}.")
