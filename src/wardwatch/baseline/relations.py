"""Compares and merges the relations of an incident that grows, whose amounts differ from one look to the next."""

import json
from collections.abc import Iterable

from wardwatch.baseline.lessons import _AMOUNTS, _MARK
from wardwatch.incidents.incident import HEADROOM


def merged_relations(relations: Iterable[str]) -> list[str]:
    """Each once. Of one relation with different amounts, as an incident grows, the greatest amounts stay."""
    return sorted(
        _MARK + json.dumps(json.loads(key) | amounts) if amounts else key
        for key, amounts in _amounts_of(relations).items()
    )


def stays_within(relations: Iterable[str], judged: Iterable[str]) -> bool:
    """Whether each of the relations is among the judged ones, and not far beyond its amounts."""
    allowed = _amounts_of(judged)
    return all(
        key in allowed and all(amounts[name] < HEADROOM * max(allowed[key][name], 1) for name in amounts)
        for key, amounts in _amounts_of(relations).items()
    )


def _amounts_of(relations: Iterable[str]) -> dict[str, dict[str, int]]:
    """Only the baseline's relations have any."""
    most: dict[str, dict[str, int]] = {}
    for text in relations:
        lesson = json.loads(text.removeprefix(_MARK)) if text.startswith(_MARK) else {}
        amounts = {name: lesson.pop(name) or 0 for name in _AMOUNTS if lesson}
        known = most.setdefault(json.dumps(lesson) if lesson else text, amounts)
        known.update({name: max(known[name], amounts[name]) for name in amounts})
    return most
