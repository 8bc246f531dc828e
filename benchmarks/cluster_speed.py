"""Times a scan on a cluster beside the plain one, and each stage alone, which bounds the gain from more machines.

Usage: python benchmarks/cluster_speed.py CAPTURES WORK_FOLDER [PACKETS]
"""

import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

from isal import igzip
from traffic import PCAP_HEADER, read_frames, write_tiled

from wardwatch.capture.pcap import RECORD_HEADER_BYTES
from wardwatch.capture.timeline import Timeline
from wardwatch.cluster import connect
from wardwatch.flows.meter import BATCH_ROWS
from wardwatch.flows.source import Packets
from wardwatch.pipeline import scan

FILES, ROUNDS = 16, 2


def write_rotated(captures: Path, folder: Path, packets: int) -> list[Path]:
    """The busy input of speed.py in many files: a folder of plain ones, and one of gzipped ones."""
    plain, packed = folder / f"rotated-{packets}", folder / f"rotated-{packets}-gzipped"
    if not packed.exists():
        write_tiled(whole := folder / "whole.pcap", captures, packets, longest_gap=100_000)
        data, frames = read_frames(whole)
        whole.unlink()
        starts = frames["start"][:: len(frames) // FILES + 1] - RECORD_HEADER_BYTES
        plain.mkdir()
        packed.mkdir()
        for number, (start, end) in enumerate(pairwise([*starts, len(data)])):
            content = PCAP_HEADER + data[start:end].tobytes()
            (plain / f"{number:02}.pcap").write_bytes(content)
            (packed / f"{number:02}.pcap.gz").write_bytes(igzip.compress(content))
    return [plain, packed]


def timed(work: Callable, *arguments: object) -> SimpleNamespace:
    """The least of the rounds."""
    walls, cpus = [], []
    for _ in range(ROUNDS):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work(*arguments)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return SimpleNamespace(result=result, wall=min(walls), cpu=min(cpus))


def read(folder: Path) -> None:
    for _ in Timeline(folder):
        pass


def meter(folder: Path) -> None:
    timeline = Timeline(folder)
    for _ in Packets(timeline, timeline.reading).traffic(flows=False, batch_rows=BATCH_ROWS):
        pass


def main(captures: Path, folder: Path, packets: int) -> None:
    inputs = write_rotated(captures, folder, packets)
    stages = "| Reading | Metering and inspecting | Detectors "
    print(f"| Input | Plain | On the cluster | Speed-up | The client's CPU {stages}|\n{'|---' * 8}|")
    started = time.perf_counter()
    with connect("local") as cluster:
        starting = time.perf_counter() - started
        for name, path in zip(("pcap", "gzipped pcap"), inputs, strict=True):
            reading, metering, plain = (timed(work, path) for work in (read, meter, scan))
            clustered = timed(lambda path: scan(cluster.source(path)), path)
            assert clustered.result == plain.result
            shares = reading.cpu, metering.cpu - reading.cpu, plain.cpu - metering.cpu
            cells = [
                f"{plain.wall:.2f} s, {plain.cpu:.2f} s of CPU",
                f"{clustered.wall:.2f} s",
                f"{plain.wall / clustered.wall:.2f}",
                f"{clustered.cpu:.2f} s",
                *(f"{seconds / plain.cpu:.0%}" for seconds in shares),
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        workers = len(cluster.client.nthreads())
    print(
        f"{plain.result.summary.packets:,} packets, {workers} workers, which took {starting:.1f} s to start."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 4_000_000)
