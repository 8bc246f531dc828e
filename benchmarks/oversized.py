"""Gives the program a file past each limit in docs/limits.md, under a cap on memory and time.

python benchmarks/oversized.py
"""

import io
import resource
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from isal import igzip
from traffic import PCAP_HEADER

MEMORY_BYTES, CPU_SECONDS = 3 << 30, 20
DATAGRAM = bytes.fromhex("0800 4500001c 00000000 40110000 0a000001 0a000002 c0000009 00080000")
SECTION = struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28)
INTERFACE = struct.pack("<IIHHII", 1, 20, 1, 0, 0, 20)
WIDE = b",".join(b"c%d" % number for number in range(9999)) + b"\n"
ZEEK = b"#separator \\x09\n#path\tconn\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\n"
ZEEK += b"1767571200\tC\t10.0.0.1\t50000\t10.0.0.2\t80\ttcp\n"
EVE = b'{"timestamp":"2026-01-05T09:00:00.000000+0000","event_type":"flow","src_ip":"10.0.0.1","dest_ip":"10.0.0.2","proto":"UDP"'
EVE += b',"src_port":50000,"dest_port":9,"flow":{"start":"2026-01-05T09:00:00.000000+0000","pkts_toserver":1,"bytes_toserver":60}'


def capture(frame):
    return PCAP_HEADER + struct.pack("<IIII", 1_767_571_200, 0, len(frame), len(frame)) + frame


def bomb(start, repeated, megabytes):
    """Gzip members in a row unpack as one file."""
    return igzip.compress(start) + igzip.compress(repeated * (10**6 // len(repeated))) * megabytes


def model(manifest, claimed_bytes=0):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", manifest)
        archive.infolist()[0].file_size += claimed_bytes
    return content.getvalue()


def nested(levels):
    return b'{"a":' * levels + b"1" + b"}" * levels


SCAN, TRAIN, SETTINGS = "scan FILE --format json", "train FILE -o model", "scan small.pcap --settings FILE"
# The command, the file, and what the program must say.
CASES = {
    "A packet of 2 GB": (SCAN, bomb(PCAP_HEADER + struct.pack("<8xII", 1 << 31, 1 << 31), b"\0", 2200), "damaged"),
    "10,000 VLAN tags": (SCAN, capture(bytes(12) + b"\x81\0\0\1" * 10_000 + DATAGRAM), "nested_too_deep"),
    "A million interfaces": (SCAN, SECTION + INTERFACE * 10**6, "damaged"),
    "A log row of 4 GB": (SCAN, bomb(ZEEK, b"a", 4000), "16 MB"),
    "A log row nested 900 deep": (SCAN, EVE + b"}\n" + EVE + b',"more":' + nested(900) + b"}\n", '"flows"'),
    "A table's line of 4 GB": (TRAIN, bomb(b"", b"a", 4000), "longer than the limit"),
    "50,000 columns": (TRAIN, b"c," * 50_000 + b"\n" + b"1," * 50_000, "the limit is 10,000"),
    "9,999 columns of short rows": (TRAIN, WIDE + (b"1," * 9998 + b"1\n") * 300 + b"1\n" * 10**6, "very few values"),
    "200,000 JSON keys": (TRAIN, b"".join(b'{"k%d":1}\n' % n for n in range(200_000)), "the limit is 10,000"),
    "JSON nested 900 deep": (TRAIN, nested(900), "limit of 16 levels"),
    "A JSON array of 4 GB": (TRAIN, bomb(b"[", b'{"a":1},', 4000), "save it as JSON Lines"),
    "Gzipped Parquet of 4 GB": (TRAIN, bomb(b"PAR1", b"\0", 4000), "must be a plain file"),
    "1,000 labels": (TRAIN, b"size,label\n" + b"".join(b"%d,kind%d\n" % (n % 7, n) for n in range(1000)), "label"),
    "A label file of 4 GB": ("flows small.pcap -o flows.csv --labels FILE", bomb(b"address,label\n", b"10.0.0.1,scan\n", 4000), "limit of 10,000"),
    "An asset list of 4 GB": ("scan small.pcap --assets FILE", bomb(b"address,name\n", b"10.0.0.1,pump\n", 4000), "limit of 500,000"),
    "Settings of 20 MB": (SETTINGS, b"#" * 20_000_000, "larger than 1 MB"),
    "Settings nested 100,000 deep": (SETTINGS, b"a=" + b"[" * 100_000, "not valid TOML"),
    "A key of 200,000 parts": (SETTINGS, b"a." * 200_000 + b"a=1", "parts"),
    "A model that unpacks to 5 GB": ("explain FILE", model(b"{}", 5 << 30), "more than 4 GB"),
    "A model nested a million deep": ("explain FILE", model(b"[" * 10**6), "damaged"),
}  # fmt: skip


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def main(folder):
    program, failed = [sys.executable, "-m", "wardwatch"], False
    (folder / "small.pcap").write_bytes(capture(bytes(12) + DATAGRAM))
    (folder / "conn.log").write_bytes(ZEEK)
    for small in ("small.pcap", "conn.log"):  # compiles the kernels
        subprocess.run([*program, "scan", small], cwd=folder, capture_output=True, check=True)
    print("| Input | Status | CPU | Peak memory |\n|---|---|---|---|")
    for name, (command, content, expected) in CASES.items():
        (folder / "FILE").write_bytes(content)
        watched = ["time", "-q", "-f", "%U %S %M", "-o", "usage", *program, *command.split()]
        done = subprocess.run(watched, cwd=folder, capture_output=True, text=True, preexec_fn=cap)
        user, system, kilobytes = map(float, (folder / "usage").read_text().split())
        print(
            f"| {name} | {done.returncode} | {user + system:.1f} s | {kilobytes / 1000:.0f} MB |", flush=True
        )
        if done.returncode not in (0, 2) or expected not in done.stdout + done.stderr:
            print(f"{name}: expected '{expected}', but got: {done.stderr[-300:]}", file=sys.stderr)
            failed = True
    return failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
