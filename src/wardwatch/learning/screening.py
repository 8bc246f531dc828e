"""Finds the columns that would let a model cheat: identifiers, clocks, counters and copies of the label."""

import re

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.encoding import as_text
from wardwatch.readers.known import ADDRESS, CLOCK, COUNTER, IDENTIFIER, LABEL_COPY, SOURCE_PORT
from wardwatch.readers.names import name_key
from wardwatch.readers.times import parse_times

SAMPLE_ROWS = 2000
FEWEST_ROWS = 20  # below this, content says nothing of what a column is
AGREEMENT = 0.999
MAX_LABEL_NAMES = 100

SOURCE = r"(src|source|orig|client|sender)"
TARGET = r"(dst|dest|destination|resp|server|target|receiver)"
LABEL_NAME = re.compile(
    r"(binary|multi(class)?|detailed|true|sub)?(labels?|attack(cat|category|type|name|label|class)?)"
    r"|is(attack|malicious|anomaly|intrusion)|groundtruth"
)
NAME_RULES = {
    LABEL_COPY: LABEL_NAME,
    ADDRESS: re.compile(
        rf"(ipv?[46]?|eth|id)?({SOURCE}|{TARGET})(ip(v[46])?|mac|h|host)?(addr|address)"
        rf"|(ipv?[46]?|eth|id)?({SOURCE}|{TARGET})(ip|mac|h|host)|(ip|eth)(src|dst)|[sd]addr|(ip|mac)(addr|address)?"
    ),
    SOURCE_PORT: re.compile(rf"(tcp|udp|l4)?({SOURCE}|s)port|idorigp|port{SOURCE}"),
    COUNTER: re.compile(r"unnamed\d*|index|idx|no|(row|frame|record|line)(no|num|number|index)|pkseqid"),
    CLOCK: re.compile(r".*(timestamp|datetime|timeepoch)(n?s|ms|us|utc)?|ts|date|[sl]time|(start|end)time"),
    IDENTIFIER: re.compile(
        r"(flow|row|record|session|conn|connection|event|sample|packet|device|patient|host|user|community|"
        r"u|uu|gu)?id|hostname"
    ),
}
ADDRESS_TEXT = r"(?i)^(\d{1,3}(\.\d{1,3}){3}(:\d+)?|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|[0-9a-f:]*::[0-9a-f:.]*|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4})$"
TIME_OF_DAY = r"^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?$"


def _is_calendar_text(sample: pl.Series) -> bool:
    dates = sample.filter(sample.str.contains(r"\d[-/.:, ]+\w+[-/.:, ]+\d"))
    if len(dates) <= 0.9 * len(sample):
        return False
    for day_first in (True, False):
        try:
            parse_times(dates, day_first)
        except InputError:
            continue
        return True
    return False


def _text_reason(values: pl.Series, sample: pl.Series) -> str | None:
    if sample.str.contains(ADDRESS_TEXT).sum() > 0.9 * len(sample):
        return ADDRESS
    if sample.str.contains(TIME_OF_DAY).all() or _is_calendar_text(sample):
        return CLOCK
    return IDENTIFIER if len(values) >= FEWEST_ROWS and values.n_unique() > len(values) / 2 else None


def _number_reason(name: str, values: np.ndarray) -> str | None:
    low, high = values.min(), values.max()
    if any(9e8 * unit < low < high < min(4e9 * unit, 1.2 * low) for unit in (1, 1e3, 1e6, 1e9)):
        return CLOCK
    distinct = len(np.unique(values))
    if distinct < FEWEST_ROWS:
        return None
    steps, whole = np.diff(values), bool((values == values.round()).all())
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    # A few steps against the run are files joined end to end, or a counter that wraps.
    if min(rises, falls) <= 0.02 * max(rises, falls) and distinct > len(values) / 100:
        return CLOCK if not whole or re.search(r"(?i)time|sec|epoch", name) else COUNTER
    shuffled = whole and distinct == len(values) and high - low < 2 * distinct
    return COUNTER if shuffled else None


def _explained(known: pl.Series, guessed: pl.Series) -> float:
    """The mean, over the values of `guessed`, of the share of their rows that `known` gives away."""
    pairs = pl.DataFrame({"known": known, "guessed": guessed}).group_by(pl.all()).len()
    shares = pairs.with_columns(share=pl.col("len") / pl.col("len").sum().over("guessed"))
    return float(shares.group_by("known").agg(pl.max("share"))["share"].sum()) / guessed.n_unique()


def copies_label(column: pl.Series, labels: pl.Series, attack: pl.Series) -> bool:
    """Whether the column is the label under other names, or a coarser or finer version of it."""
    distinct = column.n_unique()
    if not 1 < distinct <= min(MAX_LABEL_NAMES, len(column) / 5) or attack.n_unique() < 2:
        return False
    if _explained(column, attack) < AGREEMENT:
        return False
    if column.dtype == pl.String and column.filter(~attack).n_unique() == 1:
        return True
    return distinct <= labels.n_unique() and _explained(labels, column) >= AGREEMENT


def gives_away(column: pl.Series, attack: pl.Series) -> bool:
    """Whether rows that share a value are nearly all attacks or nearly all normal."""
    return attack.n_unique() > 1 and _explained(column, attack) >= 0.99


def reason_by_name(name: str) -> str | None:
    return next((reason for reason, rule in NAME_RULES.items() if rule.fullmatch(name_key(name))), None)


def reason_by_content(column: pl.Series) -> str | None:
    values = column.drop_nulls()
    if column.dtype in (pl.Datetime, pl.Date, pl.Time):
        return CLOCK
    if column.dtype.is_numeric():
        numbers = values.cast(pl.Float64).to_numpy()
        finite = numbers[np.isfinite(numbers)]
        return _number_reason(column.name, finite) if finite.size else None
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _text_reason(values, as_text(values.gather_every(len(values) // SAMPLE_ROWS + 1)))
    return None
