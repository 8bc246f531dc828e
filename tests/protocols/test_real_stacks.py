"""The recordings of real stacks, against what each stack was told to send; and the public captures, against tshark."""

from collections import Counter

import pytest

from tests.oracles import run
from tests.protocols.reading import RECORDINGS, Reading
from tests.recording import made_up
from wardwatch.addresses import address_text
from wardwatch.pipeline import scan
from wardwatch.protocols.messages import App, Fact, Kind, Role
from wardwatch.protocols.statements import Said

CLIENT, SERVER = "10.77.0.1", "10.77.0.2"
UNIT = {(Fact.MAKER, made_up.MAKER), (Fact.MODEL, made_up.MODEL), (Fact.UDI, made_up.SERIAL_NUMBER)}
TOLD = {
    "hl7": (
        {*UNIT, (Fact.UDI, made_up.EUI_64), Role.MONITOR, "PATIENT_DATA"},
        {Role.INTERFACE_ENGINE},
    ),
    "dicom": (
        {*UNIT, (Fact.AE_TITLE, made_up.MODALITY_TITLE), (Fact.AE_TITLE, made_up.VIEWER_TITLE)}
        | {Role.MODALITY, Role.WORKSTATION, "PATIENT_DATA", "PASSWORD"},
        {(Fact.AE_TITLE, made_up.ARCHIVE_TITLE), Role.PACS, "PATIENT_DATA"},
    ),
    "sdc": (
        set(),
        {*UNIT, (Fact.UDI, f"urn:uuid:{made_up.ENDPOINT}"), Role.MEDICAL_DEVICE, "PATIENT_DATA"}
        | {(Fact.SERVICE, "Device"), (Fact.SERVICE, "MedicalDevice")},
    ),
    "mqtt": ({"PATIENT_DATA", "PASSWORD"}, {Role.BROKER, "PATIENT_DATA"}),
    "coap": ({"PATIENT_DATA"}, set()),
}


@pytest.mark.parametrize("name", TOLD)
def test_each_end_is_known_by_what_its_stack_was_told(name):
    reading = Reading(RECORDINGS / f"{name}.pcap.gz")
    software = {(Fact.APPLICATION, text) for text in reading.texts(Fact.APPLICATION)}
    assert (reading.facts(CLIENT) - software, reading.facts(SERVER) - software) == TOLD[name]
    assert reading.apps - {App.HTTP} == {App[name.upper()]}
    assert [one.summary for one in scan(RECORDINGS / f"{name}.pcap.gz").incidents if one.is_alarm] == []


def test_every_hl7_message_and_reading_is_stated():
    reading = Reading(RECORDINGS / "hl7.pcap.gz")
    assert reading.texts(Fact.APPLICATION) == {made_up.APPLICATION, made_up.ENGINE}
    assert reading.statements["said"].tolist() == [Said.READING, Said.REPORT] * made_up.MESSAGES


def test_dicom_commands_are_those_that_were_sent():
    reading = Reading(RECORDINGS / "dicom.pcap.gz")
    assert [message["code"] for message in reading.of(Kind.TITLE_REFUSED)] == [7]  # called title not known
    assert len(reading.of(Kind.WILDCARD_QUERY)) == 1
    asked, arrived = reading.of(Kind.RETRIEVAL)
    assert (asked["src"], asked["digest"]) == (CLIENT, arrived["digest"])
    assert [message["value"] for message in reading.of(Kind.RETRIEVED)] == [1]


def test_a_broker_forwards_the_same_payload_between_mqtt_versions():
    subscription, *publications = Reading(RECORDINGS / "mqtt.pcap.gz").statements
    assert subscription["said"] == Said.SUBSCRIPTION
    assert sorted(Counter(one["content"] for one in publications).values()) == [2, 2, 2]


def dissected(path, *fields):
    """For each field, all the values that tshark finds."""
    ports = ("tcp.port==6661,hl7", "tcp.port==17501,mqtt", "udp.port==17500,coap")
    options = [*(f"-d{port}" for port in ports), *(f"-e{field}" for field in fields)]
    lines = run("tshark", "-nr", path, "-Tfields", "-Eaggregator=\x1f", *options).split("\n")[:-1]
    columns = zip(*(line.split("\t") for line in lines), strict=True)
    return [[value.strip() for cell in column if cell for value in cell.split("\x1f")] for column in columns]


def test_medical_captures_agree_with_tshark(shared_data):
    paths = sorted((shared_data / "captures/medical").iterdir())
    assert len(paths) >= 24
    for path in paths:
        fields = ("dicom.assoc.ae.calling", "dicom.userinfo.version", "hl7.segment", "mqtt.msgtype")
        fields += ("dhcp.option.vendor_class_id", "tls.handshake.extensions_server_name", "frame.protocols")
        titles, versions, segments, mqtt_types, vendors, servers, layers = dissected(path, *fields)
        reading = Reading(path)
        senders = {segment.split("|")[2] for segment in segments if "MSH|" in segment[:8]}
        # tshark leaves an HL7 message unread when its last segment has no carriage return.
        assert senders | set(versions) <= reading.texts(Fact.APPLICATION), path
        assert len(reading.texts(Fact.APPLICATION) - senders - set(versions)) <= bool(segments), path
        assert reading.texts(Fact.AE_TITLE) == set(titles), path
        assert reading.texts(Fact.VENDOR_CLASS) == set(vendors), path
        assert {message["text"] for message in reading.of(Kind.PEER_NAME)} == set(servers), path
        assert len(reading.of(Kind.MQTT_CONNECT)) == mqtt_types.count("1"), path
        assert (reading.statements["app"] == App.MQTT).sum() == mqtt_types.count("3"), path
        names = {name for stack in layers for name in stack.upper().split(":")}
        assert {app.name for app in reading.apps} - {"WSD"} == names & set(App.__members__), path


def test_names_agree_with_tshark(shared_data):
    path = shared_data / "captures/formats/tcpdump_LLDP_and_CDP.pcap"
    assert Reading(path).texts(Fact.HOST_NAME) == set(dissected(path, "lldp.tlv.system.name")[0]) != set()
    path = next((shared_data / "captures").rglob("zeek_wikipedia.pcap"))
    fields = ("-edns.qry.name", "-edns.count.answers", "-edns.resp.type", "-edns.a")
    expected = set()
    for line in run("tshark", "-nr", path, "-Ydns.a && udp.port == 53", "-Tfields", *fields).splitlines():
        name, answers, types, addresses = line.split()  # the addresses after the answers are of name servers
        expected |= {
            (name, one) for one in addresses.split(",")[: types.split(",")[: int(answers)].count("1")]
        }
    found = {(m["text"], address_text(m["address"])) for m in Reading(path).of(Kind.PEER_NAME)}
    assert found == expected != set()


def test_announcements_agree_with_tshark(shared_data):
    path = shared_data / "captures/benign/iot23_philips-hue-bridge.pcap.gz"
    reading = Reading(path)
    servers, attributes, targets = dissected(path, "http.server", "dns.txt", "dns.srv.target")
    by_app = {
        app: {(m["code"], m["text"]) for m in reading.of(Kind.FACT) if m["app"] == app}
        for app in (App.SSDP, App.MDNS)
    }
    assert set(servers) >= {text for fact, text in by_app[App.SSDP] if fact == Fact.APPLICATION} != set()
    assert {one[3:] for one in attributes if one.startswith("md=")} <= reading.texts(Fact.MODEL) != set()
    assert {(Fact.HOST_NAME, target.split(".")[0]) for target in targets} & by_app[App.MDNS]
