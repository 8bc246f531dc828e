"""Times `wardwatch flows` and `scan` beside Argus and nfpcapd: whole processes, in turns, on the same files.

Usage: python benchmarks/speed.py CAPTURES WORK_FOLDER [INPUT_NAME...]
It needs argus, nfpcapd, editcap, GNU time and 7 GB in the work folder, where it keeps its inputs for the next run.
busy-50m.pcap and sparse-50m.pcap run only by name, with `flows` and nfpcapd alone, and take 10 GB each.
"""

import math
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from isal import igzip
from traffic import write_one_packet_flows, write_tiled

PACKETS, MANY_PACKETS, ONE_PACKET_FLOWS, ROUNDS = 12_000_000, 50_000_000, 10_000_000, 3
LIMIT_SECONDS = 30  # Argus takes minutes and over 12 GB on the one-packet flows
PROGRAMS = ("flows", "scan", "scan --site", "argus", "nfpcapd")
WARDWATCH = [sys.executable, "-m", "wardwatch"]


def make_input(name: str, captures: Path, folder: Path) -> Path:
    path = folder / name
    if name == "small.pcapng":
        return captures / "attacks/scan_syn_sanders.pcapng"
    if path.exists():
        return path
    if name == "one-packet.pcap":
        write_one_packet_flows(path, ONE_PACKET_FLOWS)
    elif name == "busy.pcapng.gz":
        convert = ["editcap", "-F", "pcapng", make_input("busy.pcap", captures, folder), "-"]
        with subprocess.Popen(convert, stdout=subprocess.PIPE) as editcap, igzip.open(path, "wb") as packed:
            shutil.copyfileobj(editcap.stdout, packed, 1 << 20)
    else:
        packets = MANY_PACKETS if name.endswith("-50m.pcap") else PACKETS
        write_tiled(path, captures, packets, longest_gap=100_000 if name.startswith("busy") else 10**15)
    return path


def commands(path: Path, out: Path) -> dict[str, list]:
    chosen = {
        "flows": [*WARDWATCH, "flows", path, "-o", out / "flows.parquet"],
        "scan": [*WARDWATCH, "scan", path, "--format", "json"],
        "scan --site": [*WARDWATCH, "scan", path, "--site", out / "site", "--format", "json"],
        "argus": ["argus", "-X", "-m", "-A", "-J", "-R", "-Z", "-r", path, "-w", out / "argus"],
        "nfpcapd": ["nfpcapd", "-r", path, "-w", out],
    }
    if path.suffix == ".gz":  # neither peer unpacks gzip itself
        for peer in ("argus", "nfpcapd"):
            piped = ["/dev/stdin" if part == path else part for part in chosen[peer]]
            chosen[peer] = ["sh", "-c", 'gzip -dc "$0" | "$@"', path, *piped]
    if path.name.endswith("-50m.pcap"):
        chosen = {name: chosen[name] for name in ("flows", "nfpcapd")}
    if path.name.startswith("sparse"):  # nfpcapd makes a file for every five minutes of its years
        chosen["nfpcapd"] += ["-t", str(365 * 86_400)]
    return chosen


def measure(command: list, path: Path, out: Path, limit: int = 600) -> tuple[float, float]:
    """Seconds and peak megabytes, with the input in the page cache. NaN if it fails or passes the limit."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    if out / "site" in command:
        shutil.copytree(out.with_name("learned-site"), out / "site")
    subprocess.run(
        ["cat", *(path.iterdir() if path.is_dir() else [path])], stdout=subprocess.DEVNULL, check=True
    )
    # A direct child would inherit this process's peak memory as its own.
    watched = ["time", "-q", "-f", "%M", "-o", out / "peak", "timeout", "-s", "KILL", str(limit), *command]
    started = time.perf_counter()
    status = subprocess.run(watched, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
    seconds = time.perf_counter() - started
    return (seconds, int((out / "peak").read_text()) / 1000) if status == 0 else (math.nan, math.nan)


def main(captures: Path, folder: Path, names: list[str]) -> None:
    out = folder / "out"
    shutil.rmtree(site := out.with_name("learned-site"), ignore_errors=True)
    write_tiled(first_tile := folder / "first-tile.pcap", captures, 1, longest_gap=10**15)
    measure([*WARDWATCH, "learn", first_tile, "--site", site], first_tile, out)  # compiles the kernels too
    print("| Input | `flows` | `scan` | `scan --site` | Argus | nfpcapd |\n|---|---|---|---|---|---|")
    for name in names or ["busy.pcap", "sparse.pcap", "one-packet.pcap", "busy.pcapng.gz", "small.pcapng"]:
        path = make_input(name, captures, folder)
        rounds = [
            [measure(command, path, out, LIMIT_SECONDS) for command in commands(path, out).values()]
            for _ in range(ROUNDS)
        ]
        cells = {
            program: f"{statistics.median(seconds for seconds, _ in runs):.2f} s, {max(peak for _, peak in runs):.0f} MB"
            for program, runs in zip(commands(path, out), zip(*rounds, strict=True), strict=True)
        }
        print(f"| {name} | {' | '.join(cells.get(program, '') for program in PROGRAMS)} |", flush=True)
    shutil.rmtree(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
