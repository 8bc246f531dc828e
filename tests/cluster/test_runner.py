"""The relay without Dask: each leg gets a new runner, which knows only the baton."""

import pickle
import secrets
import weakref
import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.cluster.captures import MARKER, eventful_minutes, write_files
from tests.traffic import pcap
from wardwatch.capture.timeline import Timeline
from wardwatch.cluster import runner
from wardwatch.cluster.citing import CitingInspector
from wardwatch.cluster.legs import plan_route
from wardwatch.cluster.packing import clear_padding
from wardwatch.cluster.runner import Baton, Runner
from wardwatch.flows.source import Packets
from wardwatch.kernels import record

FRAMES, ROWS = eventful_minutes(), 500


@pytest.fixture(autouse=True)
def same_keys(monkeypatch):
    monkeypatch.setattr(secrets, "randbits", lambda bits: 0x1234_5678_9ABC_DEF1)


def relayed(folder, head_bytes=0):
    """The steps, and the batons."""
    timeline = Timeline(folder)
    route = replace(plan_route(timeline, workers=1000), head_bytes=head_bytes)
    items = [Runner(route, 0, True, ROWS).first_baton(timeline.reading)]
    while isinstance(baton := items[-1], Baton):
        leg = Runner(route, baton.first_capture, True, ROWS)
        leg.prepare()
        items += pickle.loads(pickle.dumps(list(leg.items(baton))))
    return [one for one in items if not isinstance(one, Baton)], [
        one for one in items if isinstance(one, Baton)
    ]


def columns(runs):
    return [
        (run.tick, name, table[name].tobytes())
        for run in runs
        for table in (run.metered.activity, *run.metered.closed, *run.inspected)
        for name in table.dtype.names or [...]
    ]


def is_as_on_one_machine(folder, steps):
    timeline = Timeline(folder)
    source = Packets(timeline, timeline.reading)
    expected, found = (
        columns(source.traffic(flows=True, batch_rows=ROWS)),
        columns(one.traffic for one in steps),
    )
    return found == expected and steps[-1].summary == source.summary()


@pytest.mark.parametrize(("files", "head_bytes", "read_ahead"), [(9, 0, 1 << 30), (6, 1, 1 << 30), (4, 0, 0)])
def test_every_row_is_as_on_one_machine(tmp_path, monkeypatch, files, head_bytes, read_ahead):
    monkeypatch.setattr(runner, "READ_AHEAD_BYTES", read_ahead)
    steps, batons = relayed(write_files(tmp_path, FRAMES, files), head_bytes)
    assert len(batons) > files / 2
    assert is_as_on_one_machine(tmp_path, steps)


def test_the_rows_differ_if_the_cited_payloads_are_not_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(CitingInspector, "_put", lambda *_: None)
    assert not is_as_on_one_machine(tmp_path, relayed(write_files(tmp_path, FRAMES, 4))[0])


def test_captures_that_overlap_are_one_leg(tmp_path):
    first, middle, last = FRAMES[:500], FRAMES[500:-100], FRAMES[-100:]
    for name, part in {"a": first, "b": middle[::2], "c": middle[1::2], "d": last}.items():
        (tmp_path / name).write_bytes(pcap(part))
    steps, batons = relayed(tmp_path)
    assert [baton.first_capture for baton in batons] == [0, 1, 3]
    assert is_as_on_one_machine(tmp_path, steps)


def test_empty_cut_off_and_damaged_files_are_told_once(tmp_path):
    write_files(tmp_path, FRAMES[:400], 4)
    (tmp_path / "empty.pcap").write_bytes(pcap([]))
    (tmp_path / "notes.txt").write_text("no capture")
    (tmp_path / "000.pcap").write_bytes((tmp_path / "000.pcap").read_bytes()[:-5])
    (tmp_path / "002.pcap").write_bytes((tmp_path / "002.pcap").read_bytes() + b"\xff" * 40)
    steps, _ = relayed(tmp_path, head_bytes=1 << 30)
    assert (len(steps[-1].summary.warnings), len(steps[-1].summary.damage)) == (2, 1)
    assert is_as_on_one_machine(tmp_path, steps)


def test_neither_a_baton_nor_a_step_holds_payload(tmp_path):
    steps, batons = relayed(write_files(tmp_path, FRAMES, 9))
    assert all(len(baton.citations) for baton in batons[1:])
    unpacked = [zlib.decompress(content) for baton in batons for _, content in baton.tables]
    for sent in map(bytes.lower, (pickle.dumps((steps, batons)), *unpacked)):
        assert MARKER.lower() not in sent
        assert MARKER.lower()[::-1] not in sent  # as bytes that are shifted into a number lie


def test_a_finished_leg_is_freed_at_once(tmp_path):
    timeline = Timeline(write_files(tmp_path, FRAMES[:200], 2))
    leg = Runner(plan_route(timeline, workers=2), 0, True, ROWS)
    leg.prepare()
    list(leg.items(leg.first_baton(timeline.reading)))
    reference = weakref.ref(leg)
    del leg
    assert reference() is None


def test_what_lay_in_memory_between_a_rows_fields_is_cleared():
    rows = np.full(32, 0xFF, np.uint8).view(record(wide="i8", narrow="u1"))
    clear_padding(rows)
    assert rows.view(np.uint8).tolist() == ([0xFF] * 9 + [0] * 7) * 2
