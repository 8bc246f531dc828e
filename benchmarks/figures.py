"""Measures every figure in the docs again.

    python benchmarks/figures.py DATA_DIR [PART...] [-o DIR] [--list]

A PART is a name from --list, `accuracy` or `timed`; with none, all run. Each part's output goes to DIR/PART.txt. A part
whose output is there is not run again, so the same command resumes an interrupted run. Timed parts need an idle machine.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAPERS = ("me-ids", "xnn", "hho-rnn", "cnn-gru")


class Part(NamedTuple):
    page: str  # under docs/, where its figures stand
    commands: str  # for Python, parted by ";". {data} is DATA_DIR, and {work} a folder of the part's own
    timed: bool = True
    needs: tuple[str, ...] = ()  # programs, or $VARIABLES that name one


def accuracy(page: str, commands: str, needs: tuple[str, ...] = ()) -> Part:
    return Part(page, commands, timed=False, needs=needs)


def chains(options: str, needs: tuple[str, ...] = ()) -> Part:
    """Recorded live in network namespaces, as root. Other work on the machine would add to the delays."""
    commands = f"-m tests.recording.ssh_chains {{work}} {options}; benchmarks/stepping_stones.py {{work}}"
    return Part("stepping-stones", commands, needs=("ip", "sshd", *needs))


DETECTOR = "benchmarks/default_detector.py {data}/tables"
PARTS = {
    "site-learning": accuracy("benchmarks", "benchmarks/site_learning.py {data}"),
    "sampling": accuracy("default-detector", "benchmarks/packet_sampling.py {data}"),
    **{
        f"detector-{name}": accuracy("default-detector", f"{DETECTOR} {name}")
        for name in ("wustl", "nsl-official", "nsl-random", "unsw", "iot", "cic", "ablation")
    },
    **{paper: accuracy("papers", f"-m wardwatch reproduce {paper} --data {{data}}/tables -o {{work}}") for paper in PAPERS},
    "cnn-gru-windows": accuracy("papers", "-m wardwatch compare {data}/tables/wustl-ehms-2020 --methods cnn-gru --split time --binary --seeds 3 --set window=8"),
    "limits": accuracy("limits", "benchmarks/oversized.py", needs=("time",)),
    "speed": Part("benchmarks", "benchmarks/speed.py {data}/captures {work}", needs=("argus", "nfpcapd", "editcap", "time")),
    "console": Part("benchmarks", "benchmarks/console_speed.py {work}"),
    "large-store": Part("benchmarks", "benchmarks/large_store.py {work}"),
    "speed-50m": Part("benchmarks", "benchmarks/speed.py {data}/captures {work} busy-50m.pcap sparse-50m.pcap", needs=("nfpcapd", "time")),
    "large-site": Part("benchmarks", "benchmarks/large_site.py {work}", needs=("mergecap", "time")),
    "cluster": Part("benchmarks", "benchmarks/cluster_speed.py {data}/captures {work}"),
    "hl7-rate": Part("benchmarks", "benchmarks/hl7_rate.py"),
    "log-speed": Part("benchmarks", "benchmarks/log_speed.py"),
    "delivery": Part("benchmarks", "benchmarks/delivery.py"),
    "live-rate": Part("benchmarks", "-m benchmarks.live_rate", needs=("ip", "ethtool", "taskset")),
    "long-run": Part("benchmarks", "-m benchmarks.long_run"),
    "endurance": Part("benchmarks", "-m benchmarks.endurance", needs=("mount",)),
    "uploads": Part("benchmarks", "benchmarks/uploads.py"),
    "detector-speed": Part("default-detector", "benchmarks/detector_speed.py {data}/tables"),
    "detector-budget": Part("default-detector", f"{DETECTOR} budget"),
    "paper-speed": Part("papers", "benchmarks/paper_methods.py {data}/tables"),
    "keras": Part("papers", "; ".join(f"benchmarks/cnn_gru_against_keras.py {{data}}/tables $KERAS_PYTHON --seed {seed}" for seed in (0, 1)), needs=("$KERAS_PYTHON",)),
    "chains": chains("--seeds 8000 8400 --at-once 80"),
    "chains-short": chains("--seeds 7000 7200 --chains-only --hop-ms 0.5 10"),
    "chains-hidden": chains("--seeds 6000 6080 --at-once 24 --stall-factor 0.15 --openssh $OPENSSH_10", ("$OPENSSH_10",)),
}  # fmt: skip


def chosen(names: list[str]) -> list[str]:
    groups = {"accuracy": False, "timed": True}
    if unknown := set(names) - PARTS.keys() - groups.keys():
        sys.exit(f"There is no part {', '.join(sorted(unknown))}; --list names them.")
    picked = [
        part
        for name in names or groups
        for part in PARTS
        if name == part or groups.get(name) == PARTS[part].timed
    ]
    return list(dict.fromkeys(picked))


def measure(name: str, data: Path, folder: Path) -> str:
    """Runs one part, and says what came of it."""
    part, work, output = PARTS[name], folder / name, folder / f"{name}.txt"
    if output.exists():
        return "measured already"
    absent = [
        need for need in part.needs if not (os.getenv(need[1:]) if need[0] == "$" else shutil.which(need))
    ]
    if absent:
        return f"FAILED: it needs {', '.join(absent)}"
    work.mkdir(parents=True, exist_ok=True)
    partial, log, before = output.with_suffix(".partial"), output.with_suffix(".log"), os.times()
    with partial.open("w") as results, log.open("w") as progress:
        for command in part.commands.split(";"):
            words = [os.path.expandvars(word).format(data=data, work=work) for word in command.split()]
            if subprocess.run([sys.executable, *words], cwd=ROOT, stdout=results, stderr=progress).returncode:
                return f"FAILED: see {log}"
        after = os.times()
        took = (
            f"{after.elapsed - before.elapsed:.0f} s, and {sum(after[2:4]) - sum(before[2:4]):.0f} s of CPU"
        )
        print(f"\nFor docs/{part.page}.md. Measured on {time.strftime('%F')} in {took}.", file=results)
    partial.rename(output)
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with captures/, logs/ and tables/")
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--output", "-o", type=Path, default=Path("figures"))
    parser.add_argument("--list", action="store_true", help="name the parts, and run none")
    arguments, failed = parser.parse_intermixed_args(), False
    for name in chosen(arguments.parts):
        if arguments.list:
            part = PARTS[name]
            outcome = f"{'timed' if part.timed else 'accuracy':9} docs/{part.page}.md {' '.join(part.needs)}"
        else:
            outcome = measure(name, arguments.data.resolve(), arguments.output.resolve())
        print(f"{name:22} {outcome}", flush=True)
        failed |= outcome.startswith("FAILED")
    sys.exit(failed)


if __name__ == "__main__":
    main()
