"""Finds the columns that would let a model cheat: identifiers, clocks, counters and copies of the label."""

import logging
import re

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.encoding import as_text
from wardwatch.learning.order import EARLIEST_EPOCH
from wardwatch.readers.known import ADDRESS, CLOCK, COUNTER, IDENTIFIER, LABEL_COPY, LABEL_NAME, SOURCE_PORT
from wardwatch.readers.names import name_key
from wardwatch.readers.times import parse_times
from wardwatch.readers.values import without_missing

log = logging.getLogger(__name__)

SAMPLE_ROWS = 2000
FEWEST_ROWS = 20  # below this, content says nothing of what a column is
AGREEMENT = 0.999
MAX_LABEL_NAMES = 100

SOURCE = r"(src|source|orig|client|sender)"
TARGET = r"(dst|dest|destination|resp|server|target|receiver)"
ENCODED = r"(int|integer|num|numeric|dec|long|hex|hash|enc|encoded)?"
NAME_RULES = {
    LABEL_COPY: re.compile(rf"{LABEL_NAME.pattern}|(attack|label)(id|code|family|subtype|subcategory)"),
    ADDRESS: re.compile(
        rf"(ipv?[46]?|eth|id)?({SOURCE}|{TARGET})(ip(v[46])?|mac|h|host)?(addr|address){ENCODED}"
        rf"|(ipv?[46]?|eth|id)?({SOURCE}|{TARGET})(ip(v[46])?|mac|h|host){ENCODED}"
        rf"|((ip|eth)(src|dst)|[sd]addr|(ip|mac)(addr|address)?){ENCODED}"
    ),
    SOURCE_PORT: re.compile(
        rf"(tcp|udp|l4)?({SOURCE}|s)(port|prt|pt|p)(no|num|number)?|idorigp|port{SOURCE}"
    ),
    COUNTER: re.compile(r"unnamed\d*|index|idx|no|(row|frame|record|line)(no|num|number|index)|pkseqid"),
    CLOCK: re.compile(
        r"(?!has|uses)(.*(timestamp|datetime|timeepoch|timerelative|(first|last)seen)|ts|date|[sl]?time"
        r"|(frame|rel|relative|epoch|unix|event|capture)time|(flow)?(start|end)time|flow(start|end)"
        r"|(first|last)switched|time(first|last|start|end))(n?s|ms|us|utc|(milli|micro|nano)?sec(ond)?s?)?"
    ),
    IDENTIFIER: re.compile(
        r"(flow|row|record|session|conn|connection|event|sample|packet|device|patient|host|user|community|"
        r"u|uu|gu)?id|hostname|(tcp|udp)?stream(id|index)|(tcp|udp)stream"
    ),
}
# With a few small values, these say which protocols or options a packet has.
FLAG_NAME = re.compile(r"ip|mac|.+timestamp")
MEASUREMENT_NAME = re.compile(
    r"dur(ation)?(n?s|ms|us|sec)?$|bytes|len(gth)?$|size|rate$|load$|pkts|packets|jitter|rtt|delay"
)
FIELD_NAME = re.compile(r"proto|service|flag|state|port|method|ttl|icmp|tcp|udp|http|dns|mqtt|tls|arp")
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
    sample = without_missing(sample).drop_nulls()
    if sample.is_empty():
        return None
    if sample.str.contains(ADDRESS_TEXT).sum() > 0.9 * len(sample):
        return ADDRESS
    if sample.str.contains(TIME_OF_DAY).all() or _is_calendar_text(sample):
        return CLOCK
    return IDENTIFIER if len(values) >= FEWEST_ROWS and values.n_unique() > len(values) / 2 else None


def _is_epoch(values: np.ndarray) -> bool:
    """Whether the values are times since 1970, but for unset ones and a few strays."""
    stamped = values[values > 0]
    if 2 * len(stamped) <= len(values):
        return False
    return any(
        EARLIEST_EPOCH * unit < low < high < min(4e9 * unit, 1.2 * low)
        for low, high in np.quantile(stamped, [(0, 1), (0.01, 0.99)])
        for unit in (1, 1e3, 1e6, 1e9)
    )


def _runs_one_way(values: np.ndarray) -> bool:
    steps = np.diff(values)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    # A few steps against the run are files joined end to end, or a counter that wraps.
    if min(rises, falls) <= 0.02 * max(rises, falls):
        return True
    # Jitter hides the run between neighbours, but not between rows further apart.
    strides = (values[lag:] - values[:-lag] for lag in (len(values) // 100, len(values) // 10) if lag > 4)
    return any(max((stride > 0).mean(), (stride < 0).mean()) >= 0.95 for stride in strides)


def _number_reason(name: str, values: np.ndarray) -> str | None:
    if _is_epoch(values):
        return CLOCK
    low, high, distinct = values.min(), values.max(), len(np.unique(values))
    if distinct < FEWEST_ROWS:
        return None
    whole = bool((values == values.round()).all())
    if distinct > len(values) / 100 and _runs_one_way(values):
        if MEASUREMENT_NAME.search(name_key(name)):
            log.warning("the rows are sorted by %r; if it is a running total, leave it out with --drop", name)
            return None
        return CLOCK if not whole or re.search(r"(?i)time|sec|epoch", name) else COUNTER
    shuffled = whole and distinct == len(values) and high - low < 2 * distinct
    return COUNTER if shuffled else None


def _explained(known: pl.Series, guessed: pl.Series) -> float:
    """The mean, over the values of `guessed`, of the share of their rows that `known` gives away."""
    pairs = pl.DataFrame({"known": known, "guessed": guessed}).group_by(pl.all()).len()
    shares = pairs.with_columns(share=pl.col("len") / pl.col("len").sum().over("guessed"))
    return float(shares.group_by("known").agg(pl.max("share"))["share"].sum()) / guessed.n_unique()


def _missing(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return without_missing(column).is_null()
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null()


def _values_tell(column: pl.Series, attack: pl.Series) -> bool:
    """Whether the column has few values, and attacks and normal rows share none."""
    few = 1 < column.n_unique() <= min(MAX_LABEL_NAMES, len(column) / 5)
    return few and _explained(column, attack) >= AGREEMENT


def _is_code(column: pl.Series) -> bool:
    """Whether the values are 0, 1, 2 and so on, give or take one at the start."""
    values = np.unique(column.filter(~_missing(column)).cast(pl.Float64).to_numpy())
    return any(np.array_equal(values, first + np.arange(len(values))) for first in (-1, 0, 1))


def copies_label(column: pl.Series, labels: pl.Series, attack: pl.Series) -> bool:
    """Whether the column is the label under other names, or a coarser or finer version of it."""
    if attack.n_unique() < 2:
        return False
    key = name_key(column.name)
    measured = FIELD_NAME.search(key) or MEASUREMENT_NAME.search(key)
    if not measured and len(column) >= FEWEST_ROWS and _values_tell(_missing(column), attack):
        return True
    if not _values_tell(column, attack):
        return False
    if column.dtype.is_numeric():
        if not measured and _is_code(column):
            return True
    elif not measured or column.filter(~attack).n_unique() == 1:
        return True
    return column.n_unique() <= labels.n_unique() and _explained(labels, column) >= AGREEMENT


def tells_label(column: pl.Series, attack: pl.Series) -> bool:
    """Whether the column alone parts attacks from normal rows: by its values, its gaps or a threshold."""
    if attack.n_unique() < 2 or len(column) < FEWEST_ROWS:
        return False
    if _values_tell(column, attack) or _values_tell(_missing(column), attack):
        return True
    if not column.dtype.is_numeric():
        return False
    numbers = column.cast(pl.Float64).fill_nan(None)
    normal = numbers.filter(~attack)
    return _values_tell(numbers.is_between(normal.min(), normal.max()), attack) if normal.count() else False


def gives_away(column: pl.Series, attack: pl.Series) -> bool:
    """Whether rows that share a value are nearly all attacks or nearly all normal."""
    return attack.n_unique() > 1 and _explained(column, attack) >= 0.99


def _is_flag(column: pl.Series) -> bool:
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return False
    values = column.cast(pl.Float64).fill_nan(None).drop_nulls()
    return values.n_unique() <= 5 and values.is_between(-1, 9).all()


def reason_by_name(column: pl.Series) -> str | None:
    key = name_key(column.name)
    if FLAG_NAME.fullmatch(key) and _is_flag(column):
        return None
    return next((reason for reason, rule in NAME_RULES.items() if rule.fullmatch(key)), None)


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
