"""Times the default detector: training, scoring beside 300-tree LightGBM, one row, and a long stream.

python benchmarks/detector_speed.py TABLES_DIR [STREAMED_ROWS]
"""

import gzip
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run(*arguments):
    """The seconds and the peak megabytes of one command."""
    started = time.perf_counter()
    command = subprocess.Popen(
        [sys.executable, "-m", "wardwatch", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit(f"wardwatch {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def median_seconds(job, items):
    times = []
    for item in items:
        started = time.perf_counter()
        job(item)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_scoring(table, folder):
    # Imported late: a child's peak memory starts from its parent's.
    from wardwatch.learning.model import load_model
    from wardwatch.readers import read_table

    rows = read_table(table)
    models = {name: load_model(folder / name) for name in ("default", "budgeted", "lightgbm")}
    seconds = {name: median_seconds(model.predict, [rows] * 5) for name, model in models.items()}
    for name, model in models.items():
        one = median_seconds(model.stream().predict, [rows[at : at + 1] for at in range(500)])
        print(
            f"{name}: {rows.height / seconds[name]:,.0f} rows a second, {seconds['lightgbm'] / seconds[name]:.1f} "
            f"times LightGBM; one row in {one * 1000:.2f} ms"
        )


def main(data, streamed_rows=10_000_000):
    table = Path(data) / "nsl-kdd/KDDTrain+.txt.gz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model, options in {
            "default": [],
            "budgeted": ["--false-alarm-rate", "0.02"],
            "lightgbm": ["--method", "lightgbm", "--binary"],
        }.items():
            print(
                "{}: trained in {:.1f} s and {:.0f} MB".format(
                    model, *run("train", table, "-o", folder / model, *options)
                )
            )
        text = gzip.decompress(table.read_bytes())
        copies = -(-int(streamed_rows) // text.count(b"\n"))
        with (folder / "long.csv").open("wb") as out:
            out.writelines([text] * copies)
        seconds, megabytes = run(
            "predict", folder / "default", folder / "long.csv", "-o", folder / "answers.csv"
        )
        print(f"predict: {copies * len(text.splitlines()):,} rows in {seconds:.1f} s and {megabytes:.0f} MB")
        time_scoring(table, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
