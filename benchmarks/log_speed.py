"""How many rows of a Zeek conn log `wardwatch scan` handles in a second, start-up included, on simulated rows.

python benchmarks/log_speed.py [ROWS]
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

DEVICES, PEERS, ROWS_A_SECOND, RUNS = 2000, 50_000, 500, 2
# The share of rows, then protocol, service, port, state, history, mean seconds, and mean packets out and back.
KINDS = [
    (0.45, "tcp", "ssl", 443, "SF", "ShADadFf", 8.0, 12, 14),
    (0.35, "udp", "dns", 53, "SF", "Dd", 0.02, 1, 1),
    (0.10, "tcp", None, 2575, "RSTO", "ShADadR", 1.0, 6, 5),
    (0.05, "udp", "ntp", 123, "SF", "Dd", 0.03, 1, 1),
    (0.04, "tcp", None, 8080, "S0", "S", 3.0, 3, 0),
    (0.01, "tcp", "mqtt", 1883, "S1", "ShADad", 600.0, 300, 200),
]
SCANNER = "10.9.9.9"


def conn_rows(count: int) -> pl.DataFrame:
    """In the order of their ends, as Zeek writes them, with one port scan among them."""
    random = np.random.default_rng(0)
    names = ("share", "proto", "service", "port", "conn_state", "history", "seconds", "out", "back")
    kinds = pl.DataFrame(KINDS, names, orient="row")
    rows = kinds[random.choice(len(KINDS), count, p=kinds["share"].to_numpy())].with_columns(
        device=random.integers(DEVICES, size=count),
        peer=random.zipf(1.3, count) % PEERS,
        duration=(pl.col("seconds") * random.exponential(size=count)).round(6),
        start=1_767_614_400 + random.random(count) * count / ROWS_A_SECOND,
        scans=(pl.col("conn_state") == "S0") & (pl.int_range(pl.len()) < 50_000),
    )
    device, peer = pl.col("device"), pl.col("peer")
    outside = pl.format("198.{}.{}.7", peer // 250, peer % 250)
    return rows.sort(pl.col("start") + pl.col("duration")).select(
        pl.col("start").round(6).alias("ts"),
        pl.format("C{}", pl.col("start").hash()).alias("uid"),
        pl.when("scans")
        .then(pl.lit(SCANNER))
        .otherwise(pl.format("10.1.{}.{}", device // 250, device % 250 + 1))
        .alias("id.orig_h"),
        (32_768 + pl.col("start").hash() % 28_000).alias("id.orig_p"),
        pl.when(pl.col("port") == 443)
        .then(outside)
        .otherwise(pl.format("10.0.0.{}", pl.col("port") % 200))
        .alias("id.resp_h"),
        pl.when("scans").then(device + 1).otherwise("port").alias("id.resp_p"),
        *("proto", "service", "duration"),
        (pl.col("out") * 70).alias("orig_bytes"),
        (pl.col("back") * 300).alias("resp_bytes"),
        "conn_state",
        local_orig=pl.lit("T"),
        local_resp=pl.lit("F"),
        missed_bytes=0,
        history="history",
        orig_pkts="out",
        orig_ip_bytes=pl.col("out") * 122,
        resp_pkts="back",
        resp_ip_bytes=pl.col("back") * 352,
        tunnel_parents=pl.lit(None, pl.String),
    )


def write_logs(folder: Path, count: int) -> dict[str, Path]:
    rows, paths = conn_rows(count), {name: folder / name for name in ("TSV", "gzipped TSV", "JSON")}
    with paths["TSV"].open("wb") as file:
        file.write(b"#separator \\x09\n#fields\t")
        rows.write_csv(file, separator="\t", null_value="-")
    paths["gzipped TSV"].write_bytes(gzip.compress(paths["TSV"].read_bytes(), 1))
    rows.write_ndjson(paths["JSON"])
    return paths


def measure(path: Path, rows: int) -> tuple[float, float, int]:
    """Seconds on the clock and of the processor, and the most memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "wardwatch", "scan", str(path), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    if report["summary"]["flows"] != rows or [one["sources"] for one in report["incidents"]] != [[SCANNER]]:
        raise SystemExit("the scan did not give every flow, and the port scan alone")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child is charged with the memory that its parent has.
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            paths = writer.submit(write_logs, Path(folder), rows).result()
        for name, path in paths.items():
            seconds, processor, memory = min(measure(path, rows) for _ in range(RUNS))
            print(
                f"{name}: {rows / seconds:,.0f} rows a second ({seconds:.1f} s, {processor:.1f} s of processor, {memory} MB)"
            )


if __name__ == "__main__":
    main()
