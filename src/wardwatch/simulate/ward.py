"""A small ward: its devices, their ordinary day, and a few attacks on them. All patients are made up."""

from wardwatch.simulate import announcements, attacks, dicom, hl7, payloads
from wardwatch.simulate.frames import EVERYONE, Host
from wardwatch.simulate.recording import Recording
from wardwatch.simulate.terminal import stepping_stone

MINUTE, HOUR, DAY = 60, 3600, 86_400


def _host(number: int) -> Host:
    return Host(f"10.20.0.{number}", f"02:57:57:00:00:{number:02x}")


ROUTER, INTERFACE_ENGINE, BROKER, PACS, NETWORK_MONITOR, BACKUP_SERVER = map(_host, (1, 10, 11, 12, 13, 14))
MONITORS = [_host(number) for number in range(101, 107)]
PUMPS = [_host(number) for number in range(121, 127)]
CT_SCANNER, WORKSTATION, INTRUDER = _host(140), _host(150), _host(199)
VENTILATOR, OXIMETER, THERMOMETER = map(_host, (130, 131, 132))
SERVERS = [INTERFACE_ENGINE, BROKER, PACS, BACKUP_SERVER]
CLINICAL_DEVICES = [*MONITORS, *PUMPS, VENTILATOR, OXIMETER, THERMOMETER, CT_SCANNER]
NAMES = {host: f"monitor-{bed}" for bed, host in enumerate(MONITORS, 1)}
NAMES |= {host: f"pump-{bed}" for bed, host in enumerate(PUMPS, 1)}
NAMES |= {VENTILATOR: "ventilator-1", OXIMETER: "oximeter-1", THERMOMETER: "thermometer-1"}
NAMES |= {CT_SCANNER: "ct-1", WORKSTATION: "ward-desk"}
PACS_TITLE = "WARD_PACS"


def ordinary_day(recording: Recording) -> None:
    for number, device in enumerate([*CLINICAL_DEVICES, WORKSTATION]):
        _boot(recording, number * 2, device)
    for bed, (monitor, pump) in enumerate(zip(MONITORS, PUMPS, strict=True), 1):
        _report_vital_signs(recording, monitor, bed)
        _report_infusion(recording, pump, bed)
    _poll_devices(recording)
    _check_servers(recording)
    recording.connect(2 * HOUR, INTERFACE_ENGINE, BACKUP_SERVER, 873).send(bytes(15_000_000)).close()
    _announce(recording)
    _take_spot_checks(recording)
    _work_at_the_desk(recording)
    _scan_a_patient(recording, 10 * HOUR)


def add_attacks(recording: Recording) -> None:
    recording.who_has(9 * HOUR, INTRUDER, ROUTER)
    attacks.port_scan(recording, 9 * HOUR + 5 * MINUTE, INTRUDER, PUMPS[0])
    attacks.ssh_guessing(recording, 9 * HOUR + 40 * MINUTE, INTRUDER, PACS)
    stepping_stone(recording, 11 * HOUR, INTRUDER, WORKSTATION, CT_SCANNER)
    attacks.title_guessing(recording, 10 * HOUR + 20 * MINUTE, INTRUDER, PACS)
    attacks.bulk_retrieval(recording, 10 * HOUR + 25 * MINUTE, INTRUDER, PACS, PACS_TITLE)
    attacks.wildcard_subscription(recording, 11 * HOUR, INTRUDER, BROKER)
    attacks.arp_poisoning(recording, 13 * HOUR, INTRUDER, (MONITORS[2], INTERFACE_ENGINE), 5 * MINUTE)
    _tamper(recording, 13 * HOUR + 5)
    recorded = [_vital_signs(5, at) for at in range(14 * HOUR + 5, 14 * HOUR + 20 * MINUTE, 2 * MINUTE)]
    attacks.send_as_device(recording, 15 * HOUR + 30, INTRUDER, INTERFACE_ENGINE, recorded)
    attacks.dns_tunnel(recording, 17 * HOUR, CT_SCANNER, ROUTER, "updates.example")
    attacks.beacon(recording, 18 * HOUR, PUMPS[3], Host("203.0.113.50", ROUTER.mac, 49))
    attacks.syn_flood(recording, 21 * HOUR, ROUTER, BROKER, 1883, sources=30_000)


def _boot(recording: Recording, at: float, device: Host) -> None:
    unconfigured = Host("0.0.0.0", device.mac)
    options = {12: NAMES[device].encode(), 60: b"MSFT 5.0" if device == WORKSTATION else b"Example Medical"}
    for step, (request, reply) in enumerate(
        [(payloads.DHCP_DISCOVER, payloads.DHCP_OFFER), (payloads.DHCP_REQUEST, payloads.DHCP_ACK)]
    ):
        recording.udp(
            at + step / 10, unconfigured, EVERYONE, 67, payloads.dhcp(request, device, options), src_port=68
        )
        recording.udp(at + step / 10 + 0.01, ROUTER, device, 68, payloads.dhcp(reply, device), src_port=67)
    recording.who_has(at + 0.3, unconfigured, device, answered=False)
    recording.who_has(at + 1, device, ROUTER)
    recording.udp(
        at + 1.1, device, ROUTER, 53, *payloads.dns_exchange(1, "time.ward.example", 1, ROUTER.packed)
    )


def _monitor(bed: int) -> hl7.Sender:
    return hl7.Sender(f"MONITOR{bed}", f"TEST000{bed}", f"BS1-0000{bed}")


def _vital_signs(bed: int, at: int, heart_rate: int = 0) -> bytes:
    """The same for the same bed and minute, so that an attack can repeat or change it."""
    readings = {
        hl7.HEART_RATE: heart_rate or 60 + (at // MINUTE * 7 + bed) % 31,
        hl7.SATURATION: 95 + at // HOUR % 5,
    }
    return _monitor(bed).result(at // MINUTE, at, readings)


def _report_vital_signs(recording: Recording, monitor: Host, bed: int) -> None:
    recording.who_has(MINUTE + bed, monitor, INTERFACE_ENGINE)
    connection = recording.connect(MINUTE + bed + 0.1, monitor, INTERFACE_ENGINE, hl7.PORT)
    for at in range(2 * MINUTE + bed, DAY, 2 * MINUTE):
        hl7.deliver(connection.wait_until(at), _vital_signs(bed, at))


def _announce(recording: Recording) -> None:
    for at in range(40, DAY, HOUR):
        recording.add(at, announcements.lldp_frame(ROUTER, "ward-switch", "Example Networks", "Access 48"))
        answer = announcements.mdns_answer(WORKSTATION, NAMES[WORKSTATION], "_rdp._tcp", "Desk 2")
        recording.udp(at + 1, WORKSTATION, announcements.MDNS_GROUP, 5353, answer, src_port=5353)
        hello = announcements.sdc_hello("00000000-0000-4000-8000-000000000130", "ward")
        recording.udp(at + 2, VENTILATOR, announcements.DISCOVERY_GROUP, 3702, hello)
        notice = announcements.ssdp_notification(
            "urn:schemas-upnp-org:device:Basic:1",
            "ExampleNAS/2.0 UPnP/1.0",
            f"http://{BACKUP_SERVER.address}/",
        )
        recording.udp(at + 3, BACKUP_SERVER, announcements.DISCOVERY_GROUP, 1900, notice)


def _take_spot_checks(recording: Recording) -> None:
    ventilator = hl7.Sender("VENT1", "TEST0001", "BR2-00001", hl7.VENTILATOR, model="Breath 2")
    request, acceptance = announcements.personal_health_association(
        OXIMETER.packed_mac + b"\0\1", bytes(range(8))
    )
    for hour, at in enumerate(range(30 * MINUTE, DAY, HOUR)):
        result = ventilator.result(hour, at, {"151562^MDC_RESP_RATE^MDC": 14})
        hl7.deliver(recording.connect(at, VENTILATOR, INTERFACE_ENGINE, hl7.PORT), result).close()
        connection = (
            recording.connect(at + 5, OXIMETER, INTERFACE_ENGINE, 6024).send(request).answer(acceptance)
        )
        connection.send(announcements.personal_health_report(bytes(16))).close()
        recording.udp(
            at + 9, THERMOMETER, BROKER, 5683, *announcements.coap_exchange(hour, "body_temp", b"36.8")
        )


def _work_at_the_desk(recording: Recording) -> None:
    fhir = {"Content-Type": "application/fhir+json"}
    for at in range(8 * HOUR, 18 * HOUR, HOUR):
        connection = recording.connect(at, WORKSTATION, INTERFACE_ENGINE, 8080)
        connection.send(
            announcements.http_message("GET /fhir/Observation?patient=TEST0001 HTTP/1.1", {"Host": "engine"})
        )
        connection.answer(
            announcements.http_message("HTTP/1.1 200 OK", fhir, '{"resourceType": "Bundle"}')
        ).close()
        connection = recording.connect(at + 5, WORKSTATION, Host("203.0.113.10", ROUTER.mac, 55), 443)
        connection.send(announcements.tls_client_hello("formulary.example")).answer(bytes(3000)).close()
        connection = dicom.associate(
            recording.connect(at + 9, WORKSTATION, PACS, dicom.PORT), "WARD_DESK", PACS_TITLE
        )
        study = {dicom.STUDY: f"2.25.{at}"}
        dicom.release(dicom.move(dicom.find(connection, {dicom.STUDY_DATE: "20260105"}, study), study))


def _scan_a_patient(recording: Recording, at: float) -> None:
    connection = dicom.associate(recording.connect(at, CT_SCANNER, PACS, dicom.PORT), "WARD_CT", PACS_TITLE)
    patient = {dicom.NAME: "PLACEHOLDER^PATIENT", dicom.PATIENT: "TEST0002"}
    dicom.find(connection, {dicom.NAME: ""}, patient, model=dicom.WORKLIST)
    scanner = {dicom.MAKER: "Example Imaging", dicom.MODEL: "Slice 64", dicom.SERIAL_NUMBER: "CT-00001"}
    for _ in range(40):
        dicom.store(
            connection, {**scanner, **patient, dicom.STUDY: "2.25.1", dicom.PIXELS: bytes(2 * 512 * 512)}
        )
    dicom.release(connection)


def _tamper(recording: Recording, start: int) -> None:
    """The intruder has put itself between the third monitor and the interface engine."""
    connection = recording.connect(start, MONITORS[2], INTERFACE_ENGINE, hl7.PORT)
    for at in range(start + 10, start + 5 * MINUTE, MINUTE):
        original, altered = _vital_signs(3, at, heart_rate=41), _vital_signs(3, at, heart_rate=72)
        attacks.rewrite_in_transit(connection.wait_until(at), INTRUDER, original, altered)
    connection.close()


def _report_infusion(recording: Recording, pump: Host, bed: int) -> None:
    sender = hl7.Sender(f"PUMP{bed}", f"TEST000{bed}", f"FL3-0000{bed}", hl7.PUMP, model="Flow 3")
    started = sender.result(1, 3 * MINUTE, {"157784^MDC_FLOW_FLUID_PUMP^MDC": 25})
    hl7.deliver(recording.connect(3 * MINUTE + bed, pump, INTERFACE_ENGINE, hl7.PORT), started).close()
    recording.who_has(MINUTE + 10 + bed, pump, BROKER)
    connection = payloads.mqtt_log_in(
        recording.connect(MINUTE + 10.1 + bed, pump, BROKER, 1883), f"pump{bed}"
    )
    for number, at in enumerate(range(2 * MINUTE + 10 + bed, DAY, MINUTE)):
        status = f'{{"rate_ml_h": 25, "infused_ml": {number * 25 / 60:.1f}}}'
        connection.wait_until(at).send(payloads.mqtt_publish(f"ward/pump{bed}/status", status.encode()))


def _poll_devices(recording: Recording) -> None:
    switched_off = _host(107)
    for at in range(3 * MINUTE, DAY, 5 * MINUTE):
        recording.who_has(at, NETWORK_MONITOR, switched_off, answered=False)
        for number, device in enumerate([*CLINICAL_DEVICES, *SERVERS]):
            recording.ping(at + number / 100, NETWORK_MONITOR, device)
            recording.udp(
                at + 1 + number / 100, NETWORK_MONITOR, device, 161, *payloads.snmp_exchange(at + number)
            )


def _check_servers(recording: Recording) -> None:
    for at in range(4 * MINUTE, DAY, 10 * MINUTE):
        for number, server in enumerate(SERVERS):
            session = payloads.ssh_log_in(recording.connect(at + number, NETWORK_MONITOR, server, 22))
            session.send(bytes(112)).answer(bytes(628)).send(bytes(140)).answer(bytes(176)).close()
