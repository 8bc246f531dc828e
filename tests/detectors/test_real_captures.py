import csv

import pytest

from tests.conftest import SHARED_DATA
from tests.oracles import run
from wardwatch.pipeline import scan

LISTED = SHARED_DATA / "ATTACKS.tsv"
ATTACKS = list(csv.DictReader(LISTED.read_text().splitlines(), delimiter="\t")) if LISTED.exists() else []
# The data's own notes say that these count neither way.
UNDECIDED = {"192.168.2.50", "192.168.100.119"}


def alarms_in(inputs):
    return [incident for incident in scan(inputs).incidents if incident.is_alarm]


@pytest.mark.parametrize(
    "attack", [row for row in ATTACKS if row["needs"] == "nothing"], ids=lambda row: row["file"]
)
def test_each_attack_is_found_and_its_filter_shows_packets(attack):
    alarms = alarms_in(SHARED_DATA / attack["file"])
    assert 1 <= len(alarms) <= 3
    named = [a for a in alarms if a.kind == attack["kind"] and attack["address"] in a.sources + a.targets]
    assert (
        run("tshark", "-nr", SHARED_DATA / attack["file"], "-c3000", "-Y", named[0].wireshark_filter).count(
            "\n"
        )
        >= 3
    )


@pytest.mark.parametrize("pattern", ["benign/*.gz", "medical/*", "formats/*.pcap*"])
def test_benign_captures_are_quiet(pattern, shared_data):
    paths = list((shared_data / "captures").glob(pattern))
    assert len(paths) > 5
    assert [a.summary for path in paths for a in alarms_in(path) if UNDECIDED.isdisjoint(a.sources)] == []


def test_results_do_not_depend_on_batch_size(shared_data):
    attacks = shared_data / "captures/attacks"
    assert scan(attacks, batch_rows=1500) == scan(attacks)
