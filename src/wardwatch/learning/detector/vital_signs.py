"""Keeps patients' readings out of the training rows that a model remembers."""

import re
from collections.abc import Sequence

import numpy as np

from wardwatch.learning.detector.rows import Rows

_LEVELS = 10
_VITAL_SIGN = re.compile(
    r"^(temp|sys|dia|st|hr|rr|bp|map|age|weight|height)\b|temperature|spo2|oxygen|pulse|heart(?!beat)|resp(iratory|iration)?.?rate"
    r"|systol|diastol|blood|glucose|\b(ecg|ekg|eeg|etco2|bmi)\b",
    re.IGNORECASE,
)


def without_readings(rows: Rows, names: Sequence[str], seed: int) -> Rows:
    """Each vital sign, and all context made from it, becomes the means of its tenths, dealt at random within a class."""
    random, columns = np.random.default_rng(seed), rows.columns.copy()
    for column, name in zip(columns, names, strict=False):
        if _VITAL_SIGN.search(name.replace("_", " ")):
            for code in np.unique(rows.codes):
                members = np.flatnonzero(rows.codes == code)
                parts = np.array_split(
                    np.sort(column[members]), max(1, min(_LEVELS, len(members) // _LEVELS))
                )
                column[random.permutation(members)] = np.concatenate(
                    [np.full(len(part), part.mean()) for part in parts]
                )
    return Rows(columns, rows.codes, rows.places)
