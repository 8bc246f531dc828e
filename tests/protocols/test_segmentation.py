"""However a stream is cut, reordered and retransmitted, the same is read from it."""

import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.protocols.examples import MONITOR, in_every_protocol
from tests.protocols.reading import RECORDINGS, conversations, written
from tests.recording import made_up
from tests.traffic import CLIENT, SERVER
from wardwatch.capture.packets import ACK, SYN, TCP
from wardwatch.protocols.statements import Said
from wardwatch.simulate import dicom, frames, hl7
from wardwatch.simulate.recording import Recording


def resent(talks, sizes, random=None):
    """With `random`, neighbouring segments swap places, and some come again with their successor's bytes."""
    recording, hosts = Recording(), (SERVER, CLIENT)

    def send(ports, from_client, seq, flags, payload=b""):
        segment = frames.tcp_segment(ports[from_client], ports[not from_client], seq, 0, flags, payload)
        recording.ip(len(recording.frames) / 1e6, hosts[from_client], hosts[not from_client], TCP, segment)

    for number, (port, turns) in enumerate(talks):
        ports, sent = (port, 50_000 + number), [2**32 - 50] * 2  # so that the numbers wrap
        send(ports, True, sent[1] - 1, SYN)
        send(ports, False, sent[0] - 1, SYN | ACK)
        for from_client, data in turns:
            cuts = [0]
            while cuts[-1] < len(data):
                cuts.append(cuts[-1] + sizes[len(cuts) % len(sizes)])
            pieces = list(pairwise(cuts))
            if random:
                pieces += [(start, end + 9) for start, end in pieces if random.random() < 0.2]
                order = {piece: cuts.index(piece[0]) + random.uniform(0, 3) for piece in pieces}
                pieces.sort(key=order.get)
            for start, end in pieces:
                send(ports, from_client, sent[from_client] + start, ACK, data[start:end])
            sent[from_client] += len(data)
    return recording


def gist(talks, sizes, random=None):
    with tempfile.TemporaryDirectory() as folder:
        return written(Path(folder), resent(talks, sizes, random)).gist


@cache
def talks_in(name):
    if name != "simulated":
        return conversations(RECORDINGS / f"{name}.pcap.gz")
    recording = Recording()
    in_every_protocol(recording)
    with tempfile.TemporaryDirectory() as folder:
        return conversations(recording.write(Path(folder) / "capture.pcap"))


@pytest.mark.parametrize("name", ["hl7", "dicom", "mqtt", "sdc", "simulated"])
@settings(max_examples=8)
@given(sizes=st.lists(st.integers(40, 3000), min_size=1, max_size=4), seed=st.integers(0, 1000))
def test_recordings_read_the_same_in_any_cut_and_order(name, sizes, seed):
    whole = gist(talks_in(name), [60_000])
    assert whole[0]
    assert gist(talks_in(name), [*sizes, 1 + seed % 7], Random(seed)) == whole


@pytest.mark.parametrize("name", ["hl7", "mqtt", "simulated"])
def test_recordings_read_the_same_byte_by_byte(name):
    assert gist(talks_in(name), [1]) == gist(talks_in(name), [60_000])


def test_medical_captures_read_the_same_in_any_cut_and_order(shared_data):
    for path in (shared_data / "captures/medical").iterdir():
        # Where the CONNECT was not captured, MQTT on another port is known only by where its segments end.
        talks = [
            (port, turns)
            for port, turns in conversations(path)
            if port == 1883 or (turns and turns[0][1][0] in b"\x01\x0b\x10\x16")
        ]
        whole = gist(talks, [60_000])
        assert gist(talks, [1, 2, 7, 100], Random(0)) == gist(talks, [536]) == whole, path


def test_a_lost_segment_does_not_shift_private_fields_into_device_fields(tmp_path):
    recording = Recording()
    connection = recording.connect(0, CLIENT, SERVER, hl7.PORT)
    connection.send(b"\x0b" + hl7.header("BEDSIDE", "ORU^R01", 1, 0).encode() + b"\rOBX|1|NM|")
    kept = len(recording.frames)
    connection.send(b"147842||70\rPID|1|")
    del recording.frames[kept:]
    connection.send(f"{made_up.RECORD_NUMBER}|".encode() * 30 + b"\r\x1c\r")
    connection.send(MONITOR.result(2, 5, {}), after=5)
    reading = written(tmp_path, recording)
    assert made_up.RECORD_NUMBER not in str(reading.messages)
    assert reading.statements["said"].tolist() == [Said.REPORT]


def test_a_capture_that_starts_inside_an_association_is_read_from_the_next_command(tmp_path):
    recording = Recording()
    connection = dicom.associate(recording.connect(0, CLIENT, SERVER, dicom.PORT), "CT", "PACS")
    recording.frames.clear()
    dicom.store(connection, {dicom.MAKER: "Acme"})
    assert "Acme" in {message["text"] for message in written(tmp_path, recording).messages}
