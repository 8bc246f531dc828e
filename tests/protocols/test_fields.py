"""What each parser takes from messages that are written out here by their specifications."""

import pytest

from tests.oracles import run
from tests.protocols.examples import MONITOR, in_every_protocol
from tests.protocols.reading import spoken, written
from tests.recording import made_up
from tests.traffic import CLIENT, ROUTER, SERVER, host
from wardwatch.protocols.messages import App, Fact, Kind, Role
from wardwatch.protocols.statements import DATED, IMPOSSIBLE, VITAL_SIGNS, Said
from wardwatch.simulate import announcements, dicom, hl7, payloads
from wardwatch.simulate.announcements import http_message
from wardwatch.simulate.recording import Recording


@pytest.fixture
def recording():
    return Recording()


def test_every_protocol_is_recognised_on_an_unusual_port(recording, tmp_path):
    in_every_protocol(recording)
    reading = written(tmp_path, recording)
    assert set(App) - reading.apps == {App.UNKNOWN, App.LLMNR, App.WSD}
    assert reading.texts(Fact.HOST_NAME) == {"pump-1", "pump", "pump-2", "switch"}
    assert reading.texts(Fact.MODEL) == {"Bedside 1", "Hub", "Flow", "Access 48"}
    assert reading.texts(Fact.SERVICE) == {"MedicalDevice", "_hl7._tcp", "urn:acme:device:Hub:1"}
    assert reading.texts(Fact.MUD_URL) == {"https://acme.example/mud"}
    uuid = f"urn:uuid:{made_up.ENDPOINT}"
    assert reading.texts(Fact.UDI) == {"SN-1", "0102030405060708", "090A0B0C0D0E0F10", uuid}
    assert {m["text"] for m in reading.of(Kind.PEER_NAME)} == {
        "vendor.example",
        "pacs.example",
        "engine.example",
    }
    exposed = [{App(m["app"]) for m in reading.of(Kind.IN_THE_CLEAR) if m["code"] == code} for code in (0, 1)]
    assert exposed == [
        {App.HL7, App.DICOM, App.MQTT, App.FHIR, App.IEEE11073, App.COAP},
        {App.DICOM, App.MQTT, App.FHIR, App.TELNET},
    ]
    by_lldp = [message for message in reading.of(Kind.FACT) if message["app"] == App.LLDP]
    assert {message["mac"] for message in by_lldp} == {int.from_bytes(ROUTER.packed_mac)}


def test_tshark_finds_no_fault_in_the_simulated_messages(recording, tmp_path):
    in_every_protocol(recording)
    ports = [
        f"-dtcp.port=={port}" for port in ("4001,hl7", "4002,dicom", "4003,mqtt", "4004,http", "4007,tls")
    ]
    fields = ("-Tfields", "-e_ws.col.Protocol", "-e_ws.malformed", "-Ytcp.port != 4009 || !tcp")
    lines = run(
        "tshark", "-nr", recording.write(tmp_path / "all.pcap"), *ports, "-dudp.port==4010,coap", *fields
    )
    assert {"HL7", "DICOM", "MQTT", "CoAP", "LLDP", "MDNS", "SSDP", "DHCP"} <= set(lines.split())
    assert "malformed" not in lines.lower()


def test_a_fact_is_repeated_only_after_thirty_ticks(recording, tmp_path):
    connection = recording.connect(0, CLIENT, SERVER, hl7.PORT)
    for at in range(70):
        connection.wait_until(at).send(MONITOR.result(at, at, {}))
    facts = written(tmp_path, recording).of(Kind.FACT)
    assert len([fact for fact in facts if fact["code"] == Fact.UDI]) == 3


def test_hosts_that_pass_on_results_and_images_do_not_become_their_devices(recording, tmp_path):
    for at, (sender, receiver) in enumerate([(CLIENT, SERVER), (SERVER, host(30))]):
        hl7.deliver(recording.connect(at, sender, receiver, hl7.PORT), MONITOR.result(1, 0, {}))
        association = dicom.associate(recording.connect(at, sender, receiver, dicom.PORT), "A", "A")
        dicom.store(association, {dicom.MODEL: "Slice 64"})
    reading = written(tmp_path, recording)
    devices = {
        Role.MONITOR,
        Role.MODALITY,
        (Fact.MODEL, "Slice 64"),
        (Fact.UDI, "SN-1"),
        (Fact.APPLICATION, "BEDSIDE"),
    }
    assert devices <= reading.facts(CLIENT.address)
    assert devices.isdisjoint(reading.facts(SERVER.address))
    assert {Role.INTERFACE_ENGINE, Role.PACS} <= reading.facts(SERVER.address)


def test_an_mdns_gateway_does_not_become_the_devices_that_it_repeats(recording, tmp_path):
    answer = announcements.mdns_answer(CLIENT, "pump", "_hl7._tcp", "Flow")
    recording.udp(0, ROUTER, announcements.MDNS_GROUP, 5353, answer, src_port=5353)
    reading = written(tmp_path, recording)
    assert (reading.apps, reading.of(Kind.FACT)) == ({App.MDNS}, [])


@pytest.mark.parametrize(("device_type", "role"), [(hl7.PUMP, Role.PUMP), (hl7.VENTILATOR, Role.VENTILATOR)])
def test_a_stated_device_type_outranks_a_heart_rate(device_type, role, tmp_path):
    message = hl7.Sender("A", device_type=device_type).result(1, 0, {hl7.HEART_RATE: 70})
    assert {fact for fact in spoken(tmp_path, message).facts(CLIENT.address) if isinstance(fact, Role)} == {
        role
    }


def test_hl7_with_other_separators_and_no_frame(tmp_path):
    message = MONITOR.result(1, 0, {})[1:-2].replace(b"|", b"#").replace(b"\r", b"\r\n")
    assert spoken(tmp_path, message * 2).texts(Fact.UDI) == {"SN-1"}


def test_control_characters_in_a_name_are_spelled_out(recording, tmp_path):
    recording.udp(0, CLIENT, SERVER, 67, payloads.dhcp(1, CLIENT, {12: b"a\x1b[2J\nb\xff\0"}))
    assert written(tmp_path, recording).texts(Fact.HOST_NAME) == {"a%1B[2J%0Ab%FF"}


@pytest.mark.parametrize(
    ("keys", "is_wildcard"),
    [
        ({dicom.NAME: "*"}, True),
        ({dicom.NAME: "A*", dicom.PATIENT: ""}, True),
        ({dicom.STUDY_DATE: "19900101-20301231"}, True),
        ({dicom.STUDY_DATE: "-20260105"}, True),
        ({dicom.NAME: "PLACE*"}, False),
        ({dicom.PATIENT: "7"}, False),
        ({dicom.NAME: "*", dicom.STUDY_DATE: "20260105"}, False),
        ({dicom.STUDY_DATE: "20251229-20260105"}, False),
        ({dicom.STUDY_DATE: "20260101-"}, False),
    ],
)
def test_which_queries_list_a_whole_archive(keys, is_wildcard, recording, tmp_path):
    dicom.find(dicom.associate(recording.connect(0, CLIENT, SERVER, dicom.PORT), "A", "B"), keys)
    assert len(written(tmp_path, recording).of(Kind.WILDCARD_QUERY)) == is_wildcard


@pytest.mark.parametrize(
    ("topics", "is_everything"),
    [
        ("#", True),
        ("+/#", True),
        ("/#", True),
        ("$share/g/#", True),
        ("$SYS/#", False),
        ("ward/#", False),
        ("+", False),
    ],
)
def test_which_filters_match_every_topic(topics, is_everything, recording, tmp_path):
    payloads.mqtt_subscribe(recording.connect(0, CLIENT, SERVER, 1883), topics)
    assert written(tmp_path, recording).statements["said"].tolist() == [Said.SUBSCRIPTION] * is_everything


@pytest.mark.parametrize(
    ("topic", "payload", "marks"),
    [
        ("a", '{"heartRate": 300, "spo2": 0}', VITAL_SIGNS),
        ("a", '{"SpO2": "140"}', VITAL_SIGNS | IMPOSSIBLE),
        ("a", "spo2=127&hr=65535&resp=999", VITAL_SIGNS),
        ("a", '{"body_temp": 98.6}', VITAL_SIGNS),
        ("a", '{"body_temp": 51}', VITAL_SIGNS | IMPOSSIBLE),
        ("a", '{"temperature": 180, "ts": 1767571200}', DATED),
        ("bed/1/pulse", "420", VITAL_SIGNS | IMPOSSIBLE),
        ("bed/1/pulse", '{"at": "2026-01-05T09:30:00Z", "value": 60}', VITAL_SIGNS | DATED),
    ],
)
def test_which_payloads_are_impossible(topic, payload, marks, tmp_path):
    (report,) = spoken(tmp_path, payloads.mqtt_publish(topic, payload.encode()), port=1883).statements
    assert report["marks"] & (VITAL_SIGNS | IMPOSSIBLE | DATED) == marks


def test_a_fhir_servers_capabilities_are_nobodys_data(tmp_path):
    body = '{"resourceType": "CapabilityStatement", "rest": [{"type": "Patient"}]}'
    answer = http_message("HTTP/1.1 200 OK", {"Content-Type": "application/fhir+json"}, body)
    reading = spoken(tmp_path, http_message("GET /metadata HTTP/1.1", {}), answer)
    assert App.FHIR in reading.apps
    assert reading.of(Kind.IN_THE_CLEAR) == []


def test_random_bytes_are_seldom_taken_for_a_protocol(recording, tmp_path):
    for number in range(400):
        recording.udp(0, CLIENT, host(number % 200 + 30), 4000 + number, recording.random.randbytes(200))
        recording.connect(0, CLIENT, host(number % 200 + 30), 4000 + number).send(
            recording.random.randbytes(200)
        )
    assert written(tmp_path, recording).apps == set()
