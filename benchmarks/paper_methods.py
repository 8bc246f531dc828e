"""Times `wardwatch train` with each paper's method, on all of KDDTrain+ and on 20,000 rows of it.

python benchmarks/paper_methods.py DATA_DIR
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wardwatch.papers.reproduction import RECIPES
from wardwatch.papers.sources import NSL_KDD, find_files
from wardwatch.readers.tables import read_table


def seconds_to_train(method, table, folder):
    command = [sys.executable, "-m", "wardwatch", "train", table, "--method", method, "-o", folder / "model"]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main(data):
    whole = find_files(NSL_KDD, Path(data))[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        read_table(whole).sample(20_000, seed=0).write_csv(folder / "sample.csv")
        print(f"{'Method':8} {'All rows':>10} {'20,000 rows':>12}")
        for method in RECIPES:
            times = [seconds_to_train(method, table, folder) for table in (whole, folder / "sample.csv")]
            print(f"{method:8} {times[0]:8.0f} s {times[1]:10.0f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
