"""Files that earlier releases stored open whole, and give the answers that those releases gave."""

import gzip
import json
import time

import pytest

from tests.stored import contents
from tests.stored.contents import EXPECTED, KEPT, NEXT_DAY
from tests.stored.make import PUMPS, wanted
from wardwatch.learning.dataset import flow_schema, make_dataset
from wardwatch.readers import read_table


def each(pattern):
    paths = sorted(KEPT.glob(pattern))
    return pytest.mark.parametrize("kept", paths, ids=[path.relative_to(KEPT).as_posix() for path in paths])


def expected_in(folder):
    return json.loads(gzip.decompress((folder / EXPECTED).read_bytes()))


def assert_holds(found, expected, where=""):
    """A later release may add fields, but may neither drop nor change one."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where}/{key}"
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}/{place}")
    else:
        assert found == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected), (
            where
        )


@pytest.fixture
def site(kept, tmp_path, monkeypatch):
    """A copy, on the day when it was made, so that nothing in it has expired."""
    now = time.time
    since = now() - expected_in(kept)["made"]
    monkeypatch.setattr(time, "time", lambda: now() - since)
    return contents.copy_of_site(kept, tmp_path)


def test_each_format_of_this_release_has_a_sample():
    assert set(wanted()) <= {path.name for path in KEPT.iterdir()}, "run `python -m tests.stored.make`"


@each("store-*")
def test_a_store_opens_whole(kept, site):
    expected = expected_in(kept)["store"]
    statuses = {one["status"] for one in expected["incidents"].values()}
    assert statuses == {"open", "confirmed", "dismissed", "suppressed"}
    assert_holds(contents.store_contents(site), expected)


@each("store-*")
def test_a_site_goes_on_with_its_baseline_model_and_verdicts(kept, site):
    assert_holds(contents.learned_contents(site), expected_in(kept)["learned"])
    assert contents.baseline_alarms(site, kept / NEXT_DAY) == [["beacon", [PUMPS[1].address], ["203.0.9.0"]]]


@each("model-*/*.model")
def test_a_model_scores_as_it_did(kept):
    assert_holds(contents.model_answers(kept), expected_in(kept.parent)[kept.stem])


@each("flows-*/*")
def test_a_flow_file_opens_whole(kept):
    flows = read_table(kept)
    # A handshake, two acknowledged segments and a close; then a probe and a refusal on each of 60 ports
    assert (flows.height, flows["src_packets"].sum() + flows["dst_packets"].sum()) == (61, 3 + 4 + 4 + 2 * 60)
    assert f"flows-{flow_schema(flows)}" == kept.parent.name
    labelled = flows.with_columns(label=flows["dst_port"].eq(443).cast(int) ^ 1)
    assert make_dataset(labelled).table == "wardwatch-flows"
