"""Times `learn` on a simulated day of 1,000 devices, and `scan --site` and `watch` on the next.

Usage: python benchmarks/large_site.py WORK_FOLDER
"""

import shutil
import sys
from pathlib import Path

from speed import WARDWATCH, measure

from wardwatch.simulate import ward
from wardwatch.simulate.recording import MIDNIGHT, Recording

WARDS = 44  # of 23 devices each
_NETWORK, _MAC_PREFIX = bytes([10, 20]), bytes.fromhex("02575700")


def write_day(folder: Path, day: int) -> Path:
    """One file for each ward, with its own addresses and MACs."""
    captures = folder / f"hospital-day-{day}"
    if not captures.exists():
        captures.mkdir()
        recording = Recording(day, MIDNIGHT + day * ward.DAY)
        ward.ordinary_day(recording)
        for number in range(WARDS):
            recording.start += 1
            recording.frames = [(at, _moved(frame, number)) for at, frame in recording.frames]
            recording.write(captures / f"ward-{number}.pcap")
    return captures


def _moved(frame: bytes, number: int) -> bytes:
    """From the ward with this number to the next."""
    for prefix in (_NETWORK, _MAC_PREFIX):
        frame = frame.replace(prefix + bytes([number]), prefix + bytes([number + 1]))
    return frame


def main(folder: Path) -> None:
    site = folder / "large-site"
    shutil.rmtree(site, ignore_errors=True)
    for day, command in enumerate(("learn", "scan")):
        captures = write_day(folder, day)
        seconds, megabytes = measure(
            [*WARDWATCH, command, captures, "--site", site], captures, folder / "out"
        )
        print(f"{command}: {seconds:.1f} s, {megabytes:.0f} MB")
    piped = [
        "sh",
        "-c",
        'mergecap -F pcap -w - "$0"/* | "$@"',
        captures,
        *WARDWATCH,
        "watch",
        "-",
        "--site",
        site,
    ]
    seconds, megabytes = measure(piped, captures, folder / "out")
    print(f"watch: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
