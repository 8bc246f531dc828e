"""How many HL7 messages a second `wardwatch scan` handles, start-up included, on simulated traffic.

python benchmarks/hl7_rate.py [MESSAGES]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wardwatch.simulate import hl7
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording

MONITORS, RUNS = 1000, 3
ENGINE = Host("10.0.0.1", "02:00:00:00:00:01")
OTHER_SIGNS = (
    "151562^MDC_RESP_RATE^MDC",
    "150021^MDC_PRESS_BLD_NONINV_SYS^MDC",
    "150022^MDC_PRESS_BLD_NONINV_DIA^MDC",
)


def write_capture(path: Path, messages: int) -> Path:
    """Each monitor reports five vital signs a second, and each report is acknowledged."""
    recording = Recording()
    for number in range(MONITORS):
        high, low = divmod(number, 250)
        monitor = Host(f"10.1.{high}.{low + 1}", f"02:00:00:01:{high:02x}:{low:02x}")
        sender = hl7.Sender(f"MONITOR{number}", f"TEST{number:04}", f"SN-{number}")
        connection = recording.connect(number / MONITORS, monitor, ENGINE, hl7.PORT)
        for second in range(messages // MONITORS):
            readings = dict.fromkeys((hl7.HEART_RATE, hl7.SATURATION, *OTHER_SIGNS), 60 + second % 40)
            hl7.deliver(
                connection.wait_until(second + number / MONITORS), sender.result(second, second, readings)
            )
    return recording.write(path)


def seconds_to_scan(path: Path) -> float:
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "wardwatch", "scan", path, "--format", "json"])
    seconds = time.perf_counter() - start
    if sum("hl7" in device["protocols"] for device in json.loads(output)["devices"]) != MONITORS + 1:
        raise SystemExit("the scan did not recognise every monitor")
    return seconds


if __name__ == "__main__":
    messages = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
    with tempfile.TemporaryDirectory() as folder:
        capture = write_capture(Path(folder) / "hl7.pcap", messages)
        seconds = min(seconds_to_scan(capture) for _ in range(RUNS))
    print(
        f"{messages:,} results and their acknowledgements in {seconds:.2f} s: {messages / seconds:,.0f} results a second"
    )
