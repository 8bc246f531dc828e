import numpy as np
import pytest

from wardwatch.papers.protocols import Protocol, columns, divide
from wardwatch.papers.sources import NSL_KDD, UNSW_NB15, WUSTL_EHMS, load


@pytest.mark.parametrize(
    ("source", "papers_rows", "papers_width", "leak"),
    [(NSL_KDD, 125_973, 41, "difficulty"), (UNSW_NB15, 82_332, 43, "id"), (WUSTL_EHMS, 16_318, 43, "SrcMac")],
    ids=["nsl-kdd", "unsw-nb15", "wustl-ehms"],
)
def test_the_strict_protocol_shares_no_row_and_no_leak(shared_data, source, papers_rows, papers_width, leak):
    rows = load(source, shared_data / "tables")
    train, test = divide(rows, Protocol.paper, seed=0)
    assert sorted([*train, *test]) == list(range(papers_rows))
    assert len(test) == pytest.approx(papers_rows / 5, abs=5)
    assert len(columns(rows, Protocol.paper)) == papers_width

    train, test = divide(rows, Protocol.strict, seed=0)
    strict = rows.frame.select(columns(rows, Protocol.strict))
    assert leak not in strict.columns
    assert set(strict[train].iter_rows()).isdisjoint(strict[test].iter_rows())
    assert (np.max(train) < np.min(test)) == (source is not UNSW_NB15)
