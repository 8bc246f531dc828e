"""What stands behind an incident's score: the baseline's signs, and the members and features of the site's model."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wardwatch.baseline.surprise import STRONGEST
from wardwatch.baseline.unlike import coarse
from wardwatch.errors import InputError
from wardwatch.incidents.incident import Incident
from wardwatch.report.behaviour import knowledge_of
from wardwatch.report.wording import feature_name, percent, plain
from wardwatch.site.folder import Site

if TYPE_CHECKING:
    from wardwatch.learning.model import Model

FEATURES_SHOWN = 5
_SIGNS = {
    "new_peer": "A peer that it never had before",
    "new_service": "A service that it never used before",
    "channel": "It kept up contact with a new peer",
    "volume": "Far more data than ever before",
    "rate": "Far more connections or messages",
    "unlike": "The model finds its flows unlike the device",
}


@dataclass(frozen=True)
class Part:
    name: str
    share: float  # of the longest that its bar can be
    value: str
    note: str = ""


@dataclass(frozen=True)
class Opinion:
    """The site's model on an incident's stored flows."""

    flows: int
    flagged: int
    members: list[Part]
    features: list[Part]


def signs_of(incident: Incident) -> list[Part]:
    signs = map(str.split, incident.evidence["signs"]) if "alarms_from" in incident.evidence else ()
    parts = [Part(_SIGNS.get(name, name), float(weight) / STRONGEST, weight) for name, weight in signs]
    return sorted(parts, key=lambda part: -part.share)


def site_model(site: Site) -> "Model | None":
    """As it was learned, before any verdicts. None also if its file is missing or damaged."""
    knowledge = knowledge_of(site)
    path = knowledge.learned.model_path if knowledge else None
    try:
        return _loaded(path) if path else None
    except (FileNotFoundError, InputError):
        return None


@lru_cache(maxsize=1)
def _loaded(path: Path) -> "Model":
    from wardwatch.learning.model import load_model

    return load_model(path)


def opinion_on(model: "Model", flows: pl.DataFrame) -> Opinion:
    frame = model.checked(coarse(flows)).sort("end")
    scored = model.scoring.stream().score(frame, True)
    flagged = np.flatnonzero(scored.codes)
    features = []
    if scored.causes is not None and len(flagged):
        features = _features(model, frame[flagged], scored.causes.clip(0).sum(axis=0))
    return Opinion(frame.height, len(flagged), _members(model, frame), features)


def _members(model: "Model", frame: pl.DataFrame) -> list[Part]:
    from wardwatch.learning.detector.cascade import Cascade, sigmoid

    cascade = model.scoring
    if not isinstance(cascade, Cascade):
        weights = getattr(model.estimator, "member_weights_", {model.card.method: 1.0})
        return [Part(name, float(weight), f"{weight:.2f}", "its weight") for name, weight in weights.items()]
    columns, parts = cascade.plan.stream().columns(frame), []
    for member in cascade.vote.known.members if cascade.vote.known else ():
        odds = float(np.median(sigmoid(member.scorer.margins(columns))))
        parts.append(Part(_weighted(member.name, member.weight), odds, percent(odds), "like a known attack"))
    if unseen := cascade.vote.unseen:
        for member, surprise in zip(unseen.members, unseen.surprises, strict=True):
            outdone = 1 - float(np.exp(-np.median(surprise(member.scorer.margins(columns)))))
            note = "of ordinary flows are less strange"
            parts.append(Part(_weighted(member.name, member.weight), outdone, percent(outdone), note))
    return parts


def _weighted(name: str, weight: float) -> str:
    return f"{name.capitalize()}, weight {weight:.2f}"


def _features(model: "Model", flagged: pl.DataFrame, pushes: np.ndarray) -> list[Part]:
    """`pushes` has each feature's own push, then that of its recent values, then that of the time between flows."""
    count = len(model.features)
    pushes = np.pad(pushes, (0, 2 * count + 1 - len(pushes)))
    own, parts = np.append(pushes[:count] + pushes[count:-1], pushes[-1]), []
    for feature in np.argsort(-own)[:FEATURES_SHOWN].tolist():
        if not own[feature]:
            break
        name, note = "Time between flows", ""
        if feature < count:
            values = flagged[model.features[feature]].sort()
            name = feature_name(values.name)
            note = f"here {plain(values[len(values) // 2])}, {model.card.profile.normal_range(feature)}"
        share = float(own[feature] / own.sum())
        parts.append(Part(name, share, percent(share), note))
    return parts
