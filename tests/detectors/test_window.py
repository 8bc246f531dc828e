import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from wardwatch.detectors.window import Window

THRESHOLD, SPAN = 3, 4
EVENTS = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 2), st.integers(0, 4)), max_size=40).map(
    sorted
)


def flagged_by_definition(events, distinct):
    flagged = set()
    for end, key, _ in events:
        members = [n for n, event in enumerate(events) if event[1] == key and end - SPAN <= event[0] <= end]
        if len({events[n][2] for n in members} if distinct else members) >= THRESHOLD:
            flagged.update(members)
    return sorted(flagged)


@given(EVENTS, st.integers(1, 40), st.booleans())
def test_any_batching_flags_what_the_definition_does(events, batch_rows, distinct):
    frame = pl.DataFrame(events, {"tick": pl.Int64, "key": pl.UInt64, "item": pl.UInt64}, orient="row")
    frame = frame.with_columns(
        item=pl.col("key") * 10 + pl.col("item"), weight=pl.lit(1, pl.Float32)
    ).with_row_index()
    frame = frame if distinct else frame.drop("item")
    window = Window(THRESHOLD, SPAN)
    parts = [window.advance(batch, batch["tick"][-1]) for batch in frame.iter_slices(batch_rows)]
    parts.append(window.advance(frame.clear(), 1000))
    flagged = [index for part in parts if part is not None for index in part["index"]]
    assert sorted(flagged) == flagged_by_definition(events, distinct)
