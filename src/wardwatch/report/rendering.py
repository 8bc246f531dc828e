"""Fills in templates. Every value is escaped, and its control characters are spelled out."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from wardwatch.capture.packets import SECOND
from wardwatch.detectors import phrases
from wardwatch.report import wording
from wardwatch.text import printable

STATIC = Path(__file__).with_name("static")


def render(template: str, /, *, standalone: bool = False, **context: Any) -> str:
    """A `standalone` page links to places in itself, and not to the console's pages."""
    return environment(standalone).get_template(template).render(context)


@cache
def environment(standalone: bool) -> jinja2.Environment:
    def link(kind: str, key: str) -> str:
        return f"#{kind}-{quote(key, safe=':')}" if standalone else f"/{kind}s/{quote(key, safe=':')}"

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals |= {"link": link, "standalone": standalone, "SECOND": SECOND}
    made.filters |= {"number": "{:,}".format, "weight": "{:.2f}".format}
    made.filters |= {"counted": phrases.counted, "duration": phrases.duration, "size": phrases.size}
    made.filters |= dict(inspect.getmembers(wording, inspect.isfunction))
    return made


def _as_text(value: Any) -> Any:
    if type(value) is str and not value.isprintable():
        return printable(value)
    return "" if value is None else value
