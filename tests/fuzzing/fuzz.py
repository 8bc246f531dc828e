"""Coverage-guided fuzzing of the parsers, as plain Python. Needs the `fuzzing` extra:

    python -m tests.fuzzing.fuzz SECONDS

It starts from corpus.zip and the example traffic, and adds to corpus.zip the inputs that gave new
coverage. An input that fails is saved as crash-*; once its fault is fixed, add it to test_parsers.py.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

os.environ["NUMBA_DISABLE_JIT"] = "1"
_MAX_INPUT_BYTES = 2500


def run_engine() -> None:
    import atheris
    import numba  # noqa: F401  (imported first, so that only our own code is instrumented)
    import polars  # noqa: F401

    with atheris.instrument_imports(include=["wardwatch"], enable_loader_override=False):
        from tests.fuzzing.harness import inspect

    warnings.filterwarnings("ignore", "overflow encountered in scalar multiply")  # hashes wrap by design
    atheris.Setup(sys.argv, inspect)
    atheris.Fuzz()


def seeds(scratch: Path) -> list[bytes]:
    from tests.fuzzing.harness import CORPUS, corpus, encode
    from tests.protocols.examples import datagrams, in_every_protocol
    from tests.protocols.reading import RECORDINGS, conversations
    from tests.traffic import ROUTER
    from wardwatch.capture.packets import LLDP, TCP, UDP
    from wardwatch.simulate.announcements import lldp_frame
    from wardwatch.simulate.recording import Recording

    recording = Recording()
    in_every_protocol(recording)
    inputs = [encode((LLDP, 0), [(True, lldp_frame(ROUTER, "a", "b", "c")[14:])])]
    for path in (recording.write(scratch / "examples.pcap"), *RECORDINGS.iterdir()):
        for port, turns in conversations(path):
            turns = [(from_client, data[:_MAX_INPUT_BYTES]) for from_client, data in turns]
            carrier = TCP, port if port == 53 else 4000
            inputs += [encode(carrier, turns[start : start + 4]) for start in range(min(len(turns), 12))]
    for port, _, payload, reply in datagrams():
        inputs.append(
            encode((UDP, port if port in (53, 67, 5353) else 4000), [(True, payload), (False, reply or b"")])
        )
    return [content[:_MAX_INPUT_BYTES] for content in inputs] + (corpus() if CORPUS.exists() else [])


def fuzz(seconds: int) -> None:
    from tests.fuzzing.harness import CORPUS

    engine = [sys.executable, "-m", "tests.fuzzing.fuzz", f"-max_len={_MAX_INPUT_BYTES}", "-timeout=60"]
    with tempfile.TemporaryDirectory() as found, tempfile.TemporaryDirectory() as scratch:
        with warnings.catch_warnings(action="ignore"):
            for number, content in enumerate(seeds(Path(scratch))):
                Path(found, f"seed-{number}").write_bytes(content)
        outcome = subprocess.run([*engine, f"-max_total_time={seconds}", found])
        with ZipFile(CORPUS, "w", ZIP_DEFLATED) as archive:
            for number, content in enumerate(sorted({path.read_bytes() for path in Path(found).iterdir()})):
                archive.writestr(str(number), content)
    sys.exit(outcome.returncode)


if __name__ == "__main__":
    run_engine() if sys.argv[1].startswith("-") else fuzz(int(sys.argv[1]))
