"""Learns two days of each week-long capture, and scans the other five: as they are, and with real attacks laid in.

Usage: python benchmarks/site_learning.py DATA_FOLDER
"""

import csv
import sys
import tempfile
from collections import Counter
from ipaddress import ip_address
from pathlib import Path

import laying

from wardwatch.baseline.surprise import SIGNS
from wardwatch.capture.packets import SECOND
from wardwatch.incidents.incident import Incident, group_findings
from wardwatch.pipeline import Scanner
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.scanning import baseline_detector
from wardwatch.sources import open_source

HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
UNDECIDED = "192.168.2.50"  # pings the devices on the fifth day, which the data's notes count neither way


def alarms_by_part(site: Site, capture: Path) -> dict[str, list[Incident]]:
    baseline = baseline_detector(site)
    scanner = Scanner(site.settings, baseline=baseline, flows=True, detailed=False)
    for _ in scanner.read(open_source(capture)):
        pass
    parts = {
        "Rules": group_findings(finding for detector in scanner.detectors for finding in detector.findings()),
        "Baseline": group_findings(baseline.findings([], [], set(SIGNS) - {"unlike"})),
        "Ensemble": group_findings(baseline.findings([], [], {"unlike"})),
        "All": scanner.result({}).incidents,
    }
    return {
        part: [one for one in found if one.is_alarm and one.sources != [UNDECIDED]]
        for part, found in parts.items()
    }


def attack_packets(data: Path, file: str) -> list[laying.Packet]:
    """Where the publisher labelled each packet, only the malicious ones."""
    packets, labels = laying.read(data / file), data / f"{file.partition('.')[0]}.labels.csv"
    if not labels.exists():
        return packets
    malicious = [line.strip().endswith("1") for line in labels.read_text().splitlines()]
    return [packet for packet, is_malicious in zip(packets, malicious, strict=True) if is_malicious]


def main(data: Path, folder: Path) -> None:
    attacks = list(csv.DictReader((data / "ATTACKS.tsv").read_text().splitlines(), delimiter="\t"))
    packets_of = {attack["file"]: attack_packets(data, attack["file"]) for attack in attacks}
    counts, tries = Counter(), 0
    for host in sorted(data.glob("captures/benign/cset21_*")):
        week = laying.read(host)
        place, start = laying.Place.of(week), week[0][0]
        device, site = str(ip_address(place.address)), Site(folder / host.name)
        later = [packet for packet in week if packet[0] >= start + 2 * DAY]
        learn(site, laying.write(folder / "learn.pcap", week[: -len(later)]))

        def scan_with(
            extra: list[laying.Packet], site: Site = site, later: list = later
        ) -> dict[str, list[Incident]]:
            return alarms_by_part(site, laying.write(folder / "scan.pcap", later + extra))

        other_day = [packet for packet in later if packet[0] >= start + 6 * DAY]
        control = laying.lay(other_day, device, place, start + 3 * DAY + HOUR // 3)
        for column, extra in (("false", []), ("control", control)):
            for part, alarms in scan_with(extra).items():
                counts[part, column] += len(alarms)
                for alarm in alarms:
                    print(f"{host.name}, {column}, {part}: {alarm.summary}", file=sys.stderr)
        for number, attack in enumerate(attacks):
            at, tries = start + 2 * DAY + (5 + 4 * number) * HOUR + number * 171 * SECOND, tries + 1
            for column in ("whole", "cut"):
                laid = laying.lay(packets_of[attack["file"]], attack["address"], place, at, column == "cut")
                missed = []
                for part, alarms in scan_with(laid).items():
                    during = [
                        one for one in alarms if one.first_seen <= laid[-1][0] and one.last_seen >= laid[0][0]
                    ]
                    found = any(device in one.sources + one.targets for one in during)
                    counts[part, column] += found
                    missed += [] if found else [part]
                print(
                    f"{host.name}, {Path(attack['file']).name}, {column}: missed by {missed}", file=sys.stderr
                )
    print(
        f"| Part | Attacks found, of {tries} | Cut to headers | False alarms | With the control |\n|---|---|---|---|---|"
    )
    for part in ("Rules", "Baseline", "Ensemble", "All"):
        print(
            f"| {part} | {' | '.join(str(counts[part, column]) for column in ('whole', 'cut', 'false', 'control'))} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
