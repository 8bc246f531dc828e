"""The `wardwatch` program: its commands, and its exit status for bad input."""

import atexit
import gc
import sys
from io import TextIOWrapper

import typer

from wardwatch.cli import (
    audit,
    backup,
    compare,
    demo,
    devices,
    evaluate,
    explain,
    flows,
    incidents,
    learn,
    mud,
    outputs,
    predict,
    reproduce,
    scan,
    serve,
    store,
    train,
    users,
    watch,
)
from wardwatch.errors import InputError
from wardwatch.text import printable

BAD_INPUT = 2

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(scan.scan)
app.command()(flows.flows)
app.command()(devices.devices)
app.command()(learn.learn)
app.command()(watch.watch)
app.command()(serve.serve)
app.command()(mud.mud)
app.command()(backup.backup)
app.add_typer(incidents.app, name="incidents")
app.add_typer(outputs.app, name="outputs")
app.add_typer(users.app, name="users")
app.command()(audit.audit)
app.add_typer(store.app, name="store")
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(compare.compare)
app.command()(explain.explain)
app.command()(reproduce.reproduce)


@app.callback()
def describe() -> None:
    """A passive intrusion detector for medical-device networks."""


def main() -> None:
    # Importing the numeric libraries makes objects by the hundred thousand, and none of them is garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="wardwatch")
    except (InputError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
        )
        print(f"wardwatch: {printable(message)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
