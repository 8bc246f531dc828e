import numpy as np
import polars as pl

from tests.tables import episodes
from wardwatch.learning.context.transformer import Context
from wardwatch.learning.order import RowOrder

ROWS = episodes(300).drop("label")
ORDER = RowOrder("timestamp", ("src_ip",), ("src_ip",))


def test_a_share_equals_a_rolling_mean_within_the_conversation():
    context = Context(ORDER).fit(ROWS)
    column = context.get_feature_names_out().tolist().index("flag=redirect (mean 12, conversation)")
    expected = ROWS.select(
        (pl.col("flag") == "redirect").cast(float).rolling_mean(12, min_samples=1).over("src_ip")
    )
    np.testing.assert_allclose(context.transform(ROWS)[:, column], expected.to_series(), atol=1e-6)


def test_a_stream_equals_a_batch_so_no_row_sees_a_later_one():
    context = Context(ORDER).fit(ROWS)
    stream = context.stream()
    streamed = np.hstack([stream.columns(part) for part in ROWS.iter_slices(7)])
    assert np.array_equal(streamed.T, context.transform(ROWS))


def test_without_an_order_rows_are_independent():
    assert Context().fit(ROWS["delay", "flag"]).get_feature_names_out().tolist() == ["delay", "flag"]
