"""A small ward: its devices, their ordinary day, and a few attacks on them. All patients are made up."""

from wardwatch.simulate import attacks, payloads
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
SERVERS = [INTERFACE_ENGINE, BROKER, PACS, BACKUP_SERVER]
CLINICAL_DEVICES = [*MONITORS, *PUMPS, CT_SCANNER]


def ordinary_day(recording: Recording) -> None:
    for number, device in enumerate([*CLINICAL_DEVICES, WORKSTATION]):
        _boot(recording, number * 2, device)
    for bed, (monitor, pump) in enumerate(zip(MONITORS, PUMPS, strict=True), 1):
        _report_vital_signs(recording, monitor, bed)
        _report_infusion(recording, pump, bed)
    _poll_devices(recording)
    _check_servers(recording)
    recording.connect(2 * HOUR, INTERFACE_ENGINE, BACKUP_SERVER, 873).send(bytes(15_000_000)).close()
    recording.connect(10 * HOUR, CT_SCANNER, PACS, 104).send(bytes(25_000_000)).close()


def add_attacks(recording: Recording) -> None:
    recording.who_has(9 * HOUR, INTRUDER, ROUTER)
    attacks.port_scan(recording, 9 * HOUR + 5 * MINUTE, INTRUDER, PUMPS[0])
    attacks.ssh_guessing(recording, 9 * HOUR + 40 * MINUTE, INTRUDER, PACS)
    stepping_stone(recording, 11 * HOUR, INTRUDER, WORKSTATION, CT_SCANNER)
    attacks.arp_poisoning(recording, 13 * HOUR, INTRUDER, (MONITORS[2], INTERFACE_ENGINE), 5 * MINUTE)
    attacks.dns_tunnel(recording, 17 * HOUR, CT_SCANNER, ROUTER, "updates.example")
    attacks.syn_flood(recording, 21 * HOUR, ROUTER, BROKER, 1883, sources=30_000)


def _boot(recording: Recording, at: float, device: Host) -> None:
    unconfigured = Host("0.0.0.0", device.mac)
    for step, (request, reply) in enumerate(
        [(payloads.DHCP_DISCOVER, payloads.DHCP_OFFER), (payloads.DHCP_REQUEST, payloads.DHCP_ACK)]
    ):
        recording.udp(at + step / 10, unconfigured, EVERYONE, 67, payloads.dhcp(request, device), src_port=68)
        recording.udp(at + step / 10 + 0.01, ROUTER, device, 68, payloads.dhcp(reply, device), src_port=67)
    recording.who_has(at + 0.3, unconfigured, device, answered=False)
    recording.who_has(at + 1, device, ROUTER)
    recording.udp(
        at + 1.1, device, ROUTER, 53, *payloads.dns_exchange(1, "time.ward.example", 1, ROUTER.packed)
    )


def _report_vital_signs(recording: Recording, monitor: Host, bed: int) -> None:
    recording.who_has(MINUTE + bed, monitor, INTERFACE_ENGINE)
    connection = recording.connect(MINUTE + bed + 0.1, monitor, INTERFACE_ENGINE, 2575)
    for number, at in enumerate(range(2 * MINUTE + bed, DAY, MINUTE)):
        header = f"\x0bMSH|^~\\&|MONITOR{bed}|WARD|ENGINE|WARD|||ORU^R01|{number}|P|2.6\r"
        reading = f"OBX|1|NM|147842^MDC_ECG_HEART_RATE^MDC||{recording.random.randint(60, 90)}\r\x1c\r"
        connection.wait_until(at).send((header + reading).encode())
        connection.answer(
            f"\x0bMSH|^~\\&|ENGINE|WARD|||||ACK|{number}|P|2.6\rMSA|AA|{number}\r\x1c\r".encode()
        )


def _report_infusion(recording: Recording, pump: Host, bed: int) -> None:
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
