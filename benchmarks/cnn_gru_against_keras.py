"""Times CNN-GRU to the paper's accuracy, and its scoring, beside a plain Keras version of the paper's model.

    python -m venv keras-venv && keras-venv/bin/pip install tensorflow-cpu keras
    python benchmarks/cnn_gru_against_keras.py DATA_DIR keras-venv/bin/python

Both have the same layer widths, batch size, learning rate and prepared columns. Our times include preparing
the rows, importing JAX and compiling; Keras's include neither its import nor the preparation.
"""

import argparse
import json
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from wardwatch.learning.networks.cnn_gru import CNNGRU
from wardwatch.papers.protocols import Protocol, divide
from wardwatch.papers.sources import NSL_KDD, load

TARGET = 0.982


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("keras_python")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = load(NSL_KDD, arguments.data)
    split = divide(rows, Protocol.paper, arguments.seed)
    train, test = (rows.frame[part] for part in split)
    train_codes, test_codes = (np.minimum(rows.codes[part], 1) for part in split)

    seconds = 0
    for epochs in range(1, 10):
        started = time.perf_counter()
        model = CNNGRU(epochs=epochs, random_state=arguments.seed).fit(train, train_codes)
        seconds += time.perf_counter() - started
        if (accuracy := model.score(test, test_codes)) >= TARGET:
            break
    ours = accuracy, seconds, len(test) / min(timeit.repeat(lambda: model.predict(test), number=1, repeat=6))

    with tempfile.TemporaryDirectory() as folder:
        path, prepared = Path(folder, "rows.npz"), model.preparation_.transform
        np.savez(
            path, train=prepared(train), test=prepared(test), train_codes=train_codes, test_codes=test_codes
        )
        script = Path(__file__).with_name("keras_cnn_gru.py")
        command = [arguments.keras_python, script, path, str(TARGET), str(arguments.seed)]
        keras = json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1]
        )

    for name, (accuracy, seconds, rate) in {"Wardwatch": ours, "Keras": keras}.items():
        print(f"{name:10} accuracy {accuracy:.4f} after {seconds:5.1f} s; scores {rate:9,.0f} rows a second")
    print(f"Wardwatch trains {keras[1] / ours[1]:.1f}x and scores {ours[2] / keras[2]:.1f}x as fast.")


if __name__ == "__main__":
    main()
