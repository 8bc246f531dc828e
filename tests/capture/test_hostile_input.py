"""Random cuts and byte changes. Bounds checks are on, so a read outside a packet fails the test."""

import os
import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from tests.traffic import CLIENT, SERVER, flows_of, pcapng, saved
from wardwatch.capture import pcap as pcap_format
from wardwatch.capture import pcapng as pcapng_format
from wardwatch.capture.packets import FRAME
from wardwatch.errors import InputError
from wardwatch.pipeline import scan
from wardwatch.simulate.recording import Recording

LINK_TYPES = (0, 1, 9, 101, 104, 105, 113, 127, 228, 229, 253, 276)


def small_captures(shared_data):
    return [
        path
        for path in sorted(shared_data.glob("captures/**/*.pcap*"))
        if path.suffix != ".gz" and path.stat().st_size < 300_000
    ]


def first_frames(path):
    data, frames = np.frombuffer(bytearray(path.read_bytes()), np.uint8), np.empty(40, FRAME)
    is_pcapng = data[:4].tobytes() == pcapng_format.MAGIC
    index = pcapng_format.PcapngIndex() if is_pcapng else pcap_format.PcapIndex()
    rows = frames[: index.find_frames(data, frames)[0]].tolist()
    return [
        (link_type, data[start : start + min(size, 600)].tobytes()) for _, start, size, _, link_type in rows
    ]


def mutated(content, chance):
    changed = bytearray(content)
    for _ in range(chance.randrange(4) if content else 0):
        place = chance.randrange(min(len(changed), chance.choice([60, 120, len(changed)])))
        changed[place] = chance.choice([0, 0xFF, 0x80, chance.randrange(256)])
    return bytes(changed[: chance.randrange(len(changed) + 1)] if chance.random() < 0.3 else changed)


def mutated_packets(shared_data, folder, rounds):
    chance = random.Random(rounds)
    originals = [frame for path in small_captures(shared_data) for frame in first_frames(path)]
    packets = [
        (
            LINK_TYPES.index(link_type) if chance.random() < 0.95 else chance.randrange(len(LINK_TYPES)),
            mutated(frame, chance),
        )
        for _ in range(rounds)
        for link_type, frame in originals
    ]
    content = pcapng(
        [(interface, 10**15 + n * 20_000, frame) for n, (interface, frame) in enumerate(packets)], LINK_TYPES
    )
    return saved(folder, content), len(packets)


def test_changed_packets_are_all_accounted_for(shared_data, tmp_path):
    path, count = mutated_packets(shared_data, tmp_path, rounds=60)
    flows, summary = flows_of(path, tmp_path)
    assert flows["src_packets"].sum() + flows["dst_packets"].sum() + sum(summary.skipped.values()) == count
    assert flows["duration"].min() >= 0
    assert scan(path).summary.packets == count


def test_changed_packets_give_the_same_without_the_compiler(shared_data, tmp_path):
    path, _ = mutated_packets(shared_data, tmp_path, rounds=2)
    command = [sys.executable, "-Wignore", "-m", "wardwatch", "scan", path, "--format", "json"]
    compiled, plain = (
        subprocess.run(
            command, env=os.environ | {"NUMBA_DISABLE_JIT": flag}, capture_output=True, check=True
        ).stdout
        for flag in "01"
    )
    assert plain == compiled


@pytest.mark.parametrize("seed", range(4))
def test_changed_files_give_flows_or_a_clear_error(seed, tmp_path):
    chance, recording = random.Random(seed), Recording()
    recording.connect(0, CLIENT, SERVER, 80).send(b"ask").close()
    packets = [(0, number, frame) for number, (_, frame) in enumerate(recording.frames)]
    options = b"\x09\0\1\0\6\0\0\0"
    originals = [recording.write(tmp_path / "a.pcap").read_bytes(), pcapng(packets, options=options)]
    read = 0
    for _ in range(60):
        with suppress(InputError):
            flows, summary = flows_of(saved(tmp_path, mutated(chance.choice(originals), chance)), tmp_path)
            assert flows.height <= summary.packets
            read += 1
    assert read > 30
