"""Simulated traffic in every protocol, with a private marker wherever a patient's data or a credential may stand."""

import base64

from tests.recording import made_up
from tests.recording.made_up import BED, FAMILY_NAME, HEART_RATE, PASSWORD, RECORD_NUMBER, STUDY, USER
from tests.traffic import CLIENT, ROUTER, SERVER
from wardwatch.simulate import announcements, dicom, hl7, payloads
from wardwatch.simulate.announcements import DISCOVERY_GROUP, MDNS_GROUP, http_message

BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
MONITOR = hl7.Sender("BEDSIDE", RECORD_NUMBER, "SN-1")
TOPIC = f"ward/{RECORD_NUMBER}/vitals"
PATIENT = {dicom.NAME: FAMILY_NAME, dicom.PATIENT: RECORD_NUMBER, dicom.STUDY: STUDY}
UPNP = (
    '<?xml version="1.0"?><root xmlns="urn:schemas-upnp-org:device-1-0"><device><deviceType>Basic</deviceType>'
    f"<friendlyName>{BED}</friendlyName><manufacturer>Acme</manufacturer><modelName>Hub</modelName>"
    "<deviceList><device><modelName>Lamp</modelName></device></deviceList></device></root>"
)


def in_every_protocol(recording):
    def connect(port):
        return recording.connect(len(recording.frames) / 100, CLIENT, SERVER, port)

    admission = hl7.framed(
        f"MSH|^~\\&|BEDSIDE|{BED}|ENGINE||20260105|{PASSWORD}|ADT^A01|{RECORD_NUMBER}|P|2.3",
        f"PID|1||{RECORD_NUMBER}||{FAMILY_NAME}||{made_up.BIRTH_DATE}" + f"|{RECORD_NUMBER}" * 20,
        f"PV1|1|I|{BED}",
        f"OBX|1|TX|{FAMILY_NAME}||{FAMILY_NAME * 300}",
        f"PRT|1|AD||RCT|{FAMILY_NAME}",
    )
    hl7.deliver(hl7.deliver(connect(4001), admission), MONITOR.result(1, 0, {hl7.HEART_RATE: HEART_RATE}))
    association = dicom.associate(connect(4002), "CT", "PACS", password=PASSWORD)
    dicom.store(association, {dicom.MAKER: "Acme", **PATIENT, dicom.PIXELS: FAMILY_NAME * 1300})
    dicom.release(dicom.move(dicom.find(association, {dicom.STUDY_DATE: "20200101-"}, PATIENT), PATIENT))
    session = payloads.mqtt_subscribe(payloads.mqtt_log_in(connect(4003), RECORD_NUMBER, PASSWORD), TOPIC)
    session.send(payloads.mqtt_publish(TOPIC, f'{{"name": "{FAMILY_NAME}", "hr": {HEART_RATE}}}'.encode()))
    headers = {"Authorization": f"Basic {BASIC}", "Cookie": PASSWORD * 200, "User-Agent": f"Chart/1 ({USER})"}
    resource = f'{{"resourceType": "Patient", "name": "{FAMILY_NAME}"}}'
    chunked = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n{len(resource):x}\r\n{resource}\r\n0\r\n\r\n"
    connect(4004).send(
        http_message(f"GET /fhir/Patient/{RECORD_NUMBER}?name={FAMILY_NAME} HTTP/1.1", headers)
    ).answer(chunked.encode())
    connect(4005).send(http_message(f"GET /{BED} HTTP/1.1", {})).answer(
        http_message("HTTP/1.1 200 OK", {"Content-Type": "text/xml"}, UPNP)
    )
    request, acceptance = announcements.personal_health_association(bytes(range(1, 9)), bytes(range(9, 17)))
    connect(4006).send(request).answer(acceptance).send(
        announcements.personal_health_report(HEART_RATE.encode())
    )
    connect(4007).send(announcements.tls_client_hello("Vendor.example")).answer(bytes(100))
    login = connect(4008).answer(b"\xff\xfd\x18login: ").send(f"{USER}\r\n".encode())
    login.answer(b"Password: ").send(f"{PASSWORD}\r\n".encode()).answer(b"\r\n$ ")
    query, answer = payloads.dns_exchange(1, "pacs.example", 1, SERVER.packed)
    connect(53).send(len(query).to_bytes(2) + query).answer(len(answer).to_bytes(2) + answer)
    payloads.ssh_log_in(connect(4009))
    for port, to, payload, reply in datagrams():
        recording.udp(3, CLIENT, to, port, payload, reply)
    recording.add(3, announcements.lldp_frame(ROUTER, "switch", "Acme", "Access 48"))


def datagrams():
    options = {
        12: b"pump-1",
        60: b"Acme",
        81: b"\x04\0\0\x04pump\x04ward\0",
        161: b"https://acme.example/mud",
    }
    notice = announcements.ssdp_notification("urn:acme:device:Hub:1", "Hub/1", f"http://10.0.0.10/{BED}")
    return [
        (4010, SERVER, *announcements.coap_exchange(1, f"{FAMILY_NAME}/pulse", HEART_RATE.encode())),
        (3702, DISCOVERY_GROUP, announcements.sdc_hello(made_up.ENDPOINT, BED), None),
        (5353, MDNS_GROUP, announcements.mdns_answer(CLIENT, "pump-2", "_hl7._tcp", "Flow", BED), None),
        (1900, DISCOVERY_GROUP, notice, None),
        (
            67,
            SERVER,
            payloads.dhcp(payloads.DHCP_REQUEST, CLIENT, options),
            payloads.dhcp(payloads.DHCP_ACK, CLIENT),
        ),
        (53, SERVER, *payloads.dns_exchange(2, "engine.example", 28, bytes(range(16)))),
    ]
