"""What the specifications allow and common senders seldom do."""

import struct

import pytest

from tests.protocols.examples import MONITOR
from tests.protocols.reading import spoken, written
from tests.traffic import CLIENT, SERVER
from wardwatch.protocols.messages import App, Fact, Kind, Role
from wardwatch.protocols.statements import IMPOSSIBLE, STANDING, Said
from wardwatch.simulate import announcements, dicom, hl7
from wardwatch.simulate.payloads import mqtt_packet, mqtt_publish, mqtt_text
from wardwatch.simulate.recording import Recording

PING, RECEIPT = b"\xc0\0", b"\x40\2\0\1"


def in_segments(folder, *segments):
    recording = Recording()
    connection = recording.connect(0, CLIENT, SERVER, 4000)
    for segment in segments:
        connection.send(segment)
    return written(folder, recording)


def said(reading, kind):
    return reading.statements[reading.statements["said"] == kind]


@pytest.mark.parametrize(
    "segments",
    [
        pytest.param([mqtt_publish("ward/ecg", bytes(3000))], id="longer than a segment"),
        pytest.param([mqtt_publish("t", b"0123456789")], id="a short topic"),
        pytest.param([mqtt_publish("säng/1/温度", b"37")], id="UTF-8"),
        pytest.param([b"\x30\x10\0\x0cward/1/pulse", b"72"], id="the payload sent apart"),
        pytest.param([*[PING] * 60, mqtt_publish("ward/1", b"72")], id="after many pings"),
        pytest.param([*[RECEIPT] * 30, mqtt_publish("ward/1", b"72")], id="after many receipts"),
    ],
)
def test_mqtt_on_any_port_with_no_connect(segments, tmp_path):
    assert [one["value"] for one in in_segments(tmp_path, *segments).of(Kind.MQTT_PUBLISH)] == [1]


@pytest.mark.parametrize("properties", [b"", b"\0", b"\2\x0b\7"], ids=["3.1.1", "5", "5 with an id"])
def test_a_subscription_to_everything_with_no_connect(properties, tmp_path):
    packet = mqtt_packet(0x82, b"\0\1" + properties + mqtt_text("ward/1") + b"\0" + mqtt_text("#") + b"\0")
    assert len(said(spoken(tmp_path, packet), Said.SUBSCRIPTION)) == 1


@pytest.mark.parametrize("properties", [b"\0", b"\x0f\1\1\3\0\x0atext/plain"])
def test_version_5_properties_are_not_payload_although_no_connect_says_so(properties, tmp_path):
    both = mqtt_publish("bed/pulse", b"72") + mqtt_publish("bed/pulse", properties + b"72")
    old, new = spoken(tmp_path, both).statements["content"]
    assert old == new


@pytest.mark.parametrize(
    ("clean", "properties", "stands"),
    [(0, b"", False), (0, b"\x11\0\0\0\0", False), (2, b"\x21\0\x14\x11\0\0\x0e\x10", True)],
)
def test_a_version_5_session_stands_only_with_an_expiry_interval(clean, properties, stands, tmp_path):
    header = mqtt_text("MQTT") + bytes([5, 0x80 | clean, 0, 60, len(properties)]) + properties
    connect = mqtt_packet(0x10, header + mqtt_text("historian") + mqtt_text("user"))
    subscribe = mqtt_packet(0x82, b"\0\1\0" + mqtt_text("#") + b"\0")
    assert in_segments(tmp_path, connect, subscribe).statements["marks"].tolist() == [STANDING * stands]


def test_a_directory_lookup_is_not_mqtt(tmp_path):
    bind = bytes.fromhex("300c020101600702010304008000")  # LDAP, whose first byte is that of a PUBLISH
    assert in_segments(tmp_path, *[bind] * 8).apps == set()


def test_hl7_declares_all_its_delimiters(tmp_path):
    message = MONITOR.result(1, 0, {hl7.HEART_RATE: 72}).translate(bytes.maketrans(b"|^~", b"#$!"))
    assert {Role.MONITOR, (Fact.MODEL, "Bedside 1")} <= spoken(tmp_path, message).facts(CLIENT.address)


def test_hl7_escape_sequences_and_null_values(tmp_path):
    sender = hl7.Sender(r"A\T\E\S\1\E\ \H\ ", equipment='""')
    reading = spoken(tmp_path, sender.result(1, 0, {}))
    assert (reading.texts(Fact.APPLICATION), reading.texts(Fact.UDI)) == ({"A&E^1\\ \\H\\"}, set())


def test_a_message_is_the_same_in_a_batch_and_alone(tmp_path):
    message = MONITOR.result(1, 0, {hl7.HEART_RATE: 72})
    batch = b"\x0bFHS|^~\\&|A\rBHS|^~\\&|A\r" + message[1:-2] + b"BTS|1\rFTS|1\r\x1c\r"
    batched, alone = said(in_segments(tmp_path, batch, message), Said.REPORT)["content"]
    assert batched == alone


@pytest.mark.parametrize(("number", "read"), [("+72", 1), ("72.", 1), ("072.0", 1), ("+", 0), ("72.x", 0)])
def test_the_spellings_of_an_hl7_number(number, read, tmp_path):
    messages = (MONITOR.result(1, 0, {hl7.HEART_RATE: value}) for value in ("72", number))
    plain, *other = said(in_segments(tmp_path, *messages), Said.READING)["content"]
    assert other == [plain] * read


@pytest.mark.parametrize(("status", "marks"), [(b"F", IMPOSSIBLE), (b"W", 0), (b"D", 0)])
def test_a_withdrawn_result_is_no_reading(status, marks, tmp_path):
    message = MONITOR.result(1, 0, {hl7.SATURATION: 140}).replace(b"140||||||R", b"140||||||" + status)
    assert said(spoken(tmp_path, message), Said.REPORT)["marks"] & IMPOSSIBLE == marks


def test_forwarding_a_laboratory_result_does_not_make_an_analyser(tmp_path):
    recording, result = Recording(), MONITOR.result(1, 0, {}).replace(b"ORU^R01^ORU_R01", b"OUL^R22")
    hl7.deliver(recording.connect(0, CLIENT, SERVER, hl7.PORT), result)
    assert Role.INTERFACE_ENGINE in written(tmp_path, recording).facts(SERVER.address)


class Turns(list):
    """Stands in for a connection, and keeps what is said on it."""

    def send(self, data):
        self.append(bytearray(data))
        return self

    answer = send


def association(calling="CT", **options):
    return dicom.associate(Turns(), calling, "PACS", **options)


def pdv(control, content):
    return struct.pack(">BxIIBB", 4, len(content) + 6, len(content) + 2, 1, control) + content


def command_and_data(turn):
    split = 6 + int.from_bytes(turn[2:6])
    return turn[:split], turn[split:]


def test_reserved_bits_hide_no_dicom_query(tmp_path):
    request, acceptance, query, _ = dicom.find(association(), {dicom.NAME: "*"})
    command, keys = command_and_data(query)
    request[1], request[6:10] = 0xFF, b"\0\3\xff\xff"
    command[1], keys[11] = 0xFF, 0xF2
    reading = spoken(tmp_path, request, acceptance, command + pdv(0, b"") + keys)
    assert (reading.texts(Fact.AE_TITLE), len(reading.of(Kind.WILDCARD_QUERY))) == ({"CT", "PACS"}, 1)


def test_spaces_around_a_title_do_not_count(tmp_path):
    plain, padded = in_segments(tmp_path, association("CT")[0], association("  CT")[0]).statements["subject"]
    assert plain == padded


@pytest.mark.parametrize(("reason", "refusals"), [(2, 0), (3, 1), (7, 1)])
def test_an_unknown_application_context_is_no_wrong_title(reason, refusals, tmp_path):
    request, rejection = association(accepted=False)
    rejection[9] = reason
    assert len(spoken(tmp_path, request, rejection).of(Kind.TITLE_REFUSED)) == refusals


def test_a_web_token_is_a_password(tmp_path):
    request = association(password="e30.e30.")[0].replace(b"\2\0\0\4user", b"\5\0\0\4user")
    assert "PASSWORD" in spoken(tmp_path, request).facts(CLIENT.address)


def test_elements_after_a_private_sequence_of_unknown_type(tmp_path):
    request, acceptance, image, _ = dicom.store(association(), {dicom.MAKER: "Acme"})
    item = struct.pack("<HHI", 0xFFFE, 0xE000, 0xFFFFFFFF) + struct.pack("<HHI8s", 9, 0x1001, 8, b"PRIVATE!")
    ends = struct.pack("<HHIHHI", 0xFFFE, 0xE00D, 0, 0xFFFE, 0xE0DD, 0)
    sequence = struct.pack("<HH2s2xI", 9, 0x1000, b"UN", 0xFFFFFFFF) + item + ends
    data_set = sequence + struct.pack("<HH2sH4s", 0x18, 0x1000, b"LO", 4, b"SN-1")
    reading = spoken(tmp_path, request, acceptance, command_and_data(image)[0] + pdv(2, data_set))
    assert reading.texts(Fact.UDI) == {"SN-1"}


def presented(choice, content):
    return struct.pack(">6H", 0xE700, len(content) + 8, len(content) + 6, 1, choice, len(content)) + content


@pytest.mark.parametrize(
    ("unit", "measures"),
    [
        pytest.param(presented(0x0101, struct.pack(">6xHH", 3356, 0)), False, id="a configuration"),
        pytest.param(presented(0x0100, struct.pack(">6xHH", 3357, 0)), True, id="a scan report"),
        pytest.param(presented(0x0100, struct.pack(">6xHH", 3370, 0)), True, id="a buffered waveform"),
        pytest.param(presented(0x0207, struct.pack(">2xHH6xHH", 3099, 10, 3358, 0)), True, id="asked for"),
    ],
)
def test_personal_health_reports_with_no_association_seen(unit, measures, tmp_path):
    reading = spoken(tmp_path, unit)
    assert (reading.apps, "PATIENT_DATA" in reading.facts(CLIENT.address)) == ({App.IEEE11073}, measures)


def test_an_agent_may_offer_later_versions_too(tmp_path):
    request = bytearray(announcements.personal_health_association(bytes(range(8)), bytes(8))[0])
    request[4] |= 0x40
    assert spoken(tmp_path, request).texts(Fact.UDI) == {"0001020304050607"}


def test_no_damage_to_these_makes_a_parser_read_outside_its_packet(tmp_path):
    """The tests run with bounds checks on."""
    properties = b"\x21\0\x14\x26\0\1k\0\1v\x0b\x81\1\x11\0\0\x0e\x10"
    properties = bytes([len(properties)]) + properties
    request, _, query, _ = dicom.find(association(), {dicom.NAME: "*"})
    samples = [
        mqtt_packet(0x10, mqtt_text("MQTT") + b"\5\x80\0\x3c" + properties + mqtt_text("a")),
        PING + mqtt_publish("säng/1", properties + b"72") + mqtt_packet(0x82, b"\0\1\0\0\1#\0"),
        b"\x0bMSH|^~\\&|A\\T\\E|||||||1|P\rOBX|1|NM|A||+72.\rBTS|\r",
        presented(0x0207, struct.pack(">2xHH6xHH", 3099, 10, 3358, 0)),
        request + query,
    ]
    recording = Recording()
    for number in range(2000):
        damaged = bytearray(recording.random.choice(samples))
        for _ in range(recording.random.randrange(4)):
            damaged[recording.random.randrange(len(damaged))] = recording.random.choice(
                b"\0\1\2\x7f\x80\xff|\\\r"
            )
        cut = recording.random.randrange(1, len(damaged) + 1)
        recording.connect(number, CLIENT, SERVER, 4000).send(damaged[:cut]).send(damaged[cut:]).close()
    assert written(tmp_path, recording).apps >= {App.MQTT, App.HL7, App.IEEE11073, App.DICOM}
