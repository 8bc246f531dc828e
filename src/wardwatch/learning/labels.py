"""Tells which class of a label column is the normal one."""

import re
from collections.abc import Sequence

from wardwatch.errors import InputError
from wardwatch.readers.names import listed, name_key
from wardwatch.readers.values import MISSING, looks_numeric

NORMAL_NAMES = {
    *("normal", "normaltraffic", "benign", "benigntraffic", "legitimate", "legit", "clean", "good", "ok"),
    *("none", "noattack", "nonattack", "notattack", "nonmalicious", "no", "false", "0"),
}
ATTACK_NAMES = {"attack", "malicious", "anomaly", "anomalous", "abnormal", "intrusion", "bad"}


def is_blank(label: str) -> bool:
    """Whether a label is empty, `-`, `n/a` or the like. `none` is a name of the normal class."""
    return not label.strip() or (bool(re.match(MISSING, label.strip())) and label_key(label) != "none")


def label_key(value: object) -> str:
    """What two spellings of one label share."""
    text = str(value).strip().removesuffix(".0")
    return text if looks_numeric(text) else name_key(text)


def find_normal(classes: Sequence[object], normal: object = None) -> int | None:
    """The position of the class called `normal`, or else of the one class whose name means normal."""
    wanted = NORMAL_NAMES if normal is None else {label_key(normal)}
    found = [index for index, name in enumerate(classes) if label_key(name) in wanted]
    if normal is not None and not found:
        raise InputError(f"no row has the label '{normal}'; the labels are {listed(classes)}")
    return found[0] if len(found) == 1 else None
