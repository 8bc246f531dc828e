"""JSON on one line."""

import json
from typing import Any


def json_line(document: Any) -> str:
    """All ASCII, so that no reader can find a line break in it."""
    return json.dumps(document, separators=(",", ":"))
