import pytest

from tests.traffic import ATTACKER, CLIENT, SERVER, flows_of
from wardwatch.errors import InputError
from wardwatch.simulate.recording import Recording


@pytest.fixture
def labels_from(tmp_path):
    recording = Recording()
    for minute, source, target in [
        (0, CLIENT, SERVER),
        (1, ATTACKER, SERVER),
        (10, ATTACKER, CLIENT),
        (20, SERVER, ATTACKER),
    ]:
        recording.udp(60 * minute, source, target, 9, b"x")

    def label(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        flows, summary = flows_of(
            recording.write(tmp_path / "a.pcap"), tmp_path, labels=tmp_path / "labels.csv"
        )
        return flows["label"].to_list(), summary.warnings

    return label


@pytest.mark.parametrize(
    "text",
    [
        "address,start,end,label\n10.0.0.66,2026-01-05T00:00:00Z,2026-01-05T00:15:00Z,scan\n",
        "\ufeffLab attacks\r\n\r\nIP Address;Start;End;Label\r\n10.0.0.66;2026-01-05 01:00+01:00;2026-01-05 01:15+01:00;scan\r\n",
        "address,start,end,label\n10.0.0.64/28,,1767572100,scan\n",
        "source,label\n10.0.0.66,scan\n",
    ],
)
def test_flows_take_the_label_of_their_address_and_time(text, labels_from):
    assert labels_from(text) == (["normal", "scan", "scan", "normal"], [])


def test_the_first_matching_row_wins_and_an_unused_row_is_named(labels_from):
    labels, warnings = labels_from("address,peer,label\n10.0.0.66,10.0.0.20,a\n10.0.0.66,,b\n10.9.9.9,,c\n")
    assert labels == ["normal", "a", "b", "a"]
    assert "row '3'" in warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("address,label\npump-3,scan\n", "row 1: 'pump-3' is not an IP address"),
        ("address,comment\n10.0.0.66,scan\n", "expected the columns"),
        ("address,start,end,label\n10.0.0.66,2026-01-06,2026-01-05,scan\n", "ends before it starts"),
        ("address,start,end,label\n10.0.0.66,01/05/2026,02/05/2026,scan\n", "01/05/2026"),
    ],
)
def test_a_bad_label_file_names_its_fault(text, cause, labels_from, tmp_path):
    with pytest.raises(InputError, match=cause):
        labels_from(text)
    assert not (tmp_path / "flows.parquet").exists()
