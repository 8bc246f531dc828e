"""Simulated scenarios. Each says its purpose, builds its traffic, and lists the incidents that it must give."""

from ipaddress import ip_network

import pytest

from tests.traffic import ATTACKER, CLIENT, ROUTER, SERVER, forwarded, host, outsider, pcap, saved, tagged
from wardwatch.capture.packets import ACK, FIN, PSH, SYN, URG
from wardwatch.pipeline import scan
from wardwatch.settings import KnownHost, Settings
from wardwatch.simulate import attacks, payloads
from wardwatch.simulate.frames import EVERYONE, Host
from wardwatch.simulate.recording import Recording

SCENARIOS = []
WARD = [host(number, "10.0.1") for number in range(1, 201)]


def scenario(*expected):
    """Each incident that is expected is its detector, and an address that it must name."""
    return lambda build: SCENARIOS.append(pytest.param(build, expected, id=build.__name__))


def keep_only(recording, sender):
    recording.frames = [(at, frame) for at, frame in recording.frames if frame[6:12] == sender.packed_mac]


def telnet_log_in(recording, at, password, verdict):
    connection = (
        recording.connect(at, ATTACKER, SERVER, 2300).answer(b"\xff\xfd\x18login: ").send(b"root\r\n")
    )
    connection.answer(b"Password: ", segment_bytes=3).send(password + b"\r\n").answer(verdict).close()


@scenario(("port-scan", ATTACKER))
def a_slow_port_scan(recording):
    attacks.port_scan(recording, 0, ATTACKER, SERVER, range(1, 31), pause=30)


@scenario(("port-scan", ATTACKER))
def a_fast_port_scan_is_no_flood(recording):
    attacks.port_scan(recording, 0, ATTACKER, SERVER, range(1, 5000), pause=0.0001)


@scenario(("port-scan", ATTACKER))
def an_xmas_scan_and_a_udp_scan_are_one_incident(recording):
    for port in range(1, 40):
        recording.tcp(port, ATTACKER, SERVER, port, FIN | PSH | URG)
        recording.udp(port, ATTACKER, CLIENT, port, b"")


@scenario(("sweep", ATTACKER))
def one_port_across_the_ward(recording):
    for number, device in enumerate(WARD[:15]):
        recording.tcp(number, ATTACKER, device, 445, SYN)


@scenario(("sweep", ATTACKER))
def pings_across_a_mostly_empty_network(recording):
    for number, device in enumerate(WARD):
        recording.ping(number / 10, ATTACKER, device, **({} if number % 10 == 0 else {"reply": None}))


@scenario()
def polling_with_some_devices_switched_off(recording):
    for minute in range(30):
        for number, device in enumerate(WARD):
            at, off = 60 * minute + number / 50, number % 16 == 0
            recording.ping(at, SERVER, device, **({"reply": None} if off else {}))
            recording.udp(at, SERVER, device, 161, b"get", None if off else b"value")


@scenario()
def a_device_that_lost_its_internet_connection(recording):
    for number in range(40):
        recording.tcp(number * 3, CLIENT, outsider(number), 443, SYN)


@scenario()
def a_traceroute(recording):
    for number in range(60):
        recording.udp(
            number / 10,
            Host(CLIENT.address, CLIENT.mac, 1 + number // 3),
            outsider(1),
            33434 + number,
            bytes(32),
        )


@scenario()
def syn_retries_to_a_dead_server_and_telemetry_every_second(recording):
    for second in range(1800):
        recording.udp(second, CLIENT, SERVER, 5000, b"reading", src_port=5000)
        for device in WARD[second % 10 :: 10]:
            recording.tcp(second + 0.5, device, SERVER, 2575, SYN)


def busy_client(recording):
    for number in range(2000):
        recording.connect(number / 500, CLIENT, WARD[number % 2], 1000 + number % 50).send(b"ask").answer(
            b"ok"
        ).close()
    for number, device in enumerate(WARD[:60]):
        recording.ping(number / 10, CLIENT, device)
        recording.udp(number / 10, CLIENT, device, 161, b"get", b"value")


@scenario()
def only_the_clients_direction(recording):
    busy_client(recording)
    keep_only(recording, CLIENT)


@scenario()
def only_the_servers_direction(recording):
    busy_client(recording)
    recording.frames = [(at, frame) for at, frame in recording.frames if frame[:6] == CLIENT.packed_mac]


@scenario()
def each_packet_twice(recording):
    busy_client(recording)
    recording.who_has(0, CLIENT, SERVER)
    recording.frames += [(at + 0.00001, frame) for at, frame in recording.frames]


@scenario(("syn-flood", SERVER))
def a_flood_from_thirty_thousand_addresses(recording):
    attacks.syn_flood(recording, 0, ROUTER, SERVER, 80, sources=30_000)


@scenario(("syn-flood", SERVER), ("port-scan", ATTACKER), ("password-guessing", CLIENT))
def quiet_attacks_inside_a_flood_at_random_ports(recording):
    for number in range(150_000):
        recording.tcp(number / 1000, outsider(number), SERVER, recording.random.randrange(1, 65536), SYN)
    attacks.port_scan(recording, 0, ATTACKER, CLIENT, range(1, 23), pause=7)
    attacks.ssh_guessing(recording, 0, CLIENT, SERVER, port=2222)


@scenario(("udp-flood", SERVER))
def a_udp_flood(recording):
    for number in range(6000):
        recording.udp(number / 3000, ATTACKER, SERVER, 9999, bytes(100), src_port=40000)


@scenario()
def a_video_stream(recording):
    for number in range(15_000):
        recording.udp(number / 3000, CLIENT, SERVER, 5004, bytes(1316), src_port=40000)


@scenario(("icmp-flood", SERVER))
def a_ping_flood(recording):
    for number in range(1000):
        recording.ping(number / 500, ATTACKER, SERVER)


@scenario(("reflection", SERVER))
def replies_from_many_time_servers(recording):
    for number in range(500):
        recording.udp(number / 200, outsider(number), SERVER, 50000, bytes(440), src_port=123)


@scenario(("connection-exhaustion", ATTACKER))
def requests_that_never_finish(recording):
    for number in range(150):
        recording.connect(number / 10, ATTACKER, SERVER, 80).send(b"GET / HTTP/1.1\r\n")


@scenario(("mqtt-connect-flood", ATTACKER))
def one_client_connects_to_the_broker_again_and_again(recording):
    for number in range(300):
        payloads.mqtt_log_in(recording.connect(number / 100, ATTACKER, SERVER, 17501), f"c{number}").close()


@scenario()
def a_ward_reconnects_after_its_broker_restarts(recording):
    for number, device in enumerate(WARD):
        payloads.mqtt_log_in(recording.connect(number / 200, device, SERVER, 1883), f"pump{number}")


@scenario(("mqtt-publish-flood", ATTACKER))
def publications_by_the_thousand(recording):
    connection = payloads.mqtt_log_in(recording.connect(0, ATTACKER, SERVER, 1883), "c")
    connection.send(payloads.mqtt_publish("a/b", b"1") * 10_000)


@scenario(("password-guessing", ATTACKER))
def guessing_a_brokers_password(recording):
    for number in range(15):
        payloads.mqtt_log_in(
            recording.connect(number, ATTACKER, SERVER, 1883), "c", f"try{number}", False
        ).close()


@scenario()
def a_pump_that_retries_its_outdated_password(recording):
    for number in range(100):
        payloads.mqtt_log_in(
            recording.connect(number, CLIENT, SERVER, 1883), f"pump-{number}", "old", False
        ).close()


@scenario(("password-guessing", ATTACKER))
def guessing_over_telnet_on_another_port(recording):
    for number in range(15):
        telnet_log_in(recording, 3 * number, b"try%d" % number, b"\r\nLogin incorrect\r\n")


@scenario()
def scripted_logins_that_succeed(recording):
    for number in range(50):
        telnet_log_in(
            recording, number, b"pass%d" % number, b"\r\nLast failed login: today\r\n$ ls: access denied"
        )
        payloads.ssh_log_in(recording.connect(number, CLIENT, SERVER, 22), refusals=4).close()


@scenario(("dns-tunnel", CLIENT))
def a_dns_tunnel_and_the_resolver_that_forwards_it(recording):
    attacks.dns_tunnel(recording, 0, CLIENT, SERVER, "t.example.co.uk")
    attacks.dns_tunnel(recording, 0.1, SERVER, outsider(1), "t.example.co.uk")


@scenario(("icmp-tunnel", CLIENT))
def a_shell_in_small_pings(recording):
    for number in range(20):
        recording.ping(number, CLIENT, outsider(1), b"out %d" % number, b"run %d" % number)


@scenario()
def pings_of_every_size(recording):
    for size in range(100, 1400, 10):
        filler = recording.random.randbytes(16) + bytes(number & 255 for number in range(16, size))
        recording.ping(size / 10, CLIENT, SERVER, filler, filler)


@scenario()
def a_device_booting(recording):
    unconfigured = Host("0.0.0.0", CLIENT.mac)
    for second in range(3):
        recording.udp(
            second, unconfigured, EVERYONE, 67, payloads.dhcp(payloads.DHCP_DISCOVER, CLIENT), src_port=68
        )
        recording.who_has(3 + second, unconfigured, CLIENT, answered=False)
        recording.who_has(6 + second, CLIENT, CLIENT, answered=False)
        recording.udp(
            9 + second, CLIENT, Host("224.0.0.251", "01:00:5e:00:00:fb"), 5353, bytes(40), src_port=5353
        )
    for number, device in enumerate(WARD[:50]):
        recording.udp(
            12, CLIENT, Host("239.255.255.250", "01:00:5e:7f:ff:fa"), 1900, b"M-SEARCH * HTTP/1.1\r\n"
        )
        recording.udp(
            13, CLIENT, ROUTER, 53, *payloads.dns_exchange(number, f"{number}.1.0.10.in-addr.arpa", 12)
        )
        recording.udp(13, device, CLIENT, 50000, b"HTTP/1.1 200 OK\r\n", src_port=1900)


@scenario()
def a_lease_moves_to_another_device(recording):
    successor = Host(CLIENT.address, ATTACKER.mac)
    recording.who_has(0, CLIENT, ROUTER)
    recording.udp(30, ROUTER, successor, 68, payloads.dhcp(payloads.DHCP_ACK, successor), src_port=67)
    recording.is_at(31, successor, EVERYONE)
    recording.who_has(32, successor, ROUTER)
    recording.who_has(50, ROUTER, successor)


@scenario()
def a_router_fails_over_and_back(recording):
    standby = host(2)
    recording.who_has(0, standby, CLIENT)
    recording.who_has(1, CLIENT, ROUTER)
    connection = recording.connect(2, CLIENT, outsider(1), 443)
    for at, router in ((60, standby), (400, ROUTER)):
        for burst in range(10):
            recording.is_at(at + burst // 5 * 5 + burst / 100, Host(ROUTER.address, router.mac), EVERYONE)
        connection.hosts = CLIENT, outsider(1).through(router, 0)
        connection.wait_until(at + 1).send(b"data")
        recording.who_has(at + 30, CLIENT, Host(ROUTER.address, router.mac))


@scenario()
def packets_before_and_after_a_router(recording):
    recording.who_has(0, CLIENT, ROUTER)
    recording.connect(1, CLIENT, WARD[0].through(ROUTER, 0), 2575).send(bytes(9000)).close()
    outward = [(at, frame) for at, frame in recording.frames[2:] if frame[:6] == ROUTER.packed_mac]
    recording.frames += [
        (at + 0.0001, tagged(forwarded(frame, ROUTER, WARD[0]), 30)) for at, frame in outward
    ]


@scenario(("arp-spoofing", SERVER))
def a_relay_that_poisoned_arp_with_one_announcement(recording):
    recording.who_has(0, CLIENT, SERVER)
    recording.is_at(5, Host(SERVER.address, ATTACKER.mac), EVERYONE)
    recording.udp(6, CLIENT, Host(SERVER.address, ATTACKER.mac), 5000, b"reading")
    recording.add(6.02, forwarded(recording.frames[-1][1], ATTACKER, SERVER))


@scenario(("arp-spoofing", CLIENT))
def poisoning_both_ends_from_the_start(recording):
    attacks.arp_poisoning(recording, 0, ATTACKER, (CLIENT, SERVER), seconds=10)


@scenario(("arp-spoofing", ROUTER))
def announcing_the_routers_address_again_and_again(recording):
    recording.who_has(0, CLIENT, ROUTER)
    for second in range(10, 40, 2):
        recording.is_at(second, Host(ROUTER.address, ATTACKER.mac), EVERYONE)


@scenario(("arp-spoofing", Host("fe80::1", "")))
def a_false_neighbour_advertisement(recording):
    router, victim = Host("fe80::1", ROUTER.mac, 255), Host("fe80::10", CLIENT.mac, 255)
    recording.ping(0, victim, router)
    body = bytes([136, 0, 0, 0, 0x20, 0, 0, 0]) + router.packed + b"\2\1" + ATTACKER.packed_mac
    recording.ip(5, Host("fe80::1", ATTACKER.mac, 255), victim, 58, body)


@scenario()
def keep_alives_of_many_old_connections(recording):
    for number in range(100):
        recording.tcp(number, SERVER, CLIENT, 40000 + number, ACK, src_port=7000)


@scenario(("port-scan", ATTACKER))
def a_scanner_among_decoys_is_one_incident_and_no_flood(recording):
    for source in (ATTACKER, *WARD[:5]):
        attacks.port_scan(recording, 0, source, SERVER, pause=0.001)


@scenario(("port-scan", ATTACKER))
def a_fast_udp_scan_is_no_flood(recording):
    for port in range(1, 3000):
        recording.udp(port / 2000, ATTACKER, SERVER, port, b"")


@scenario(("arp-sweep", ATTACKER))
def an_arp_sweep_of_a_busy_network(recording):
    for number, device in enumerate(WARD):
        recording.who_has(number / 200, ATTACKER, device, answered=number % 3 > 0)


@scenario()
def a_router_asks_for_absent_hosts_over_minutes(recording):
    for number, device in enumerate(WARD[:60]):
        recording.who_has(number * 4, ROUTER, device, answered=number % 5 == 0)


@scenario(("tcp-flood", SERVER))
def an_ack_flood(recording):
    for number in range(5000):
        recording.tcp(number / 2500, ATTACKER, SERVER, 80, ACK, src_port=40000 + number)


@scenario()
def waveforms_from_many_monitors(recording):
    for number in range(250):
        for device in WARD[:60]:
            recording.udp(number / 25, device, SERVER, 24005, bytes(200), src_port=24005)


@scenario()
def many_hosts_under_a_long_domain(recording):
    for number in range(300):
        for kind in (1, 5):
            name = f"pump-{number}.childrensmedicalcentre.example"
            recording.udp(number, CLIENT, SERVER, 53, *payloads.dns_exchange(number, name, kind))


@scenario()
def a_virtual_router_that_sends_from_its_own_mac(recording):
    for number, device in enumerate(WARD[:20]):
        recording.who_has(20 * number, device, Host(ROUTER.address, "00:00:5e:00:01:01"))
        recording.ping(20 * number + 1, device, ROUTER)


@scenario(("arp-spoofing", ROUTER))
def poisoning_that_began_before_the_capture(recording):
    for second in range(0, 30, 2):
        recording.is_at(second, Host(ROUTER.address, ATTACKER.mac), CLIENT)


@scenario(("password-guessing", ATTACKER))
def many_guesses_on_one_connection(recording):
    payloads.ssh_log_in(recording.connect(0, ATTACKER, SERVER, 22), refusals=40, accepted=False)


@pytest.mark.parametrize(("build", "expected"), SCENARIOS)
def test_scenario(build, expected, tmp_path):
    recording = Recording()
    build(recording)
    incidents = {
        one.detector: one
        for one in scan(recording.write(tmp_path / "scenario.pcap")).incidents
        if one.is_alarm
    }
    assert sorted(incidents) == sorted(detector for detector, _ in expected), [
        one.summary for one in incidents.values()
    ]
    for detector, named in expected:
        assert named.address in incidents[detector].sources + incidents[detector].targets


def test_a_known_scanner_is_expected_only_within_its_scope(tmp_path):
    recording = Recording()
    attacks.port_scan(recording, 0, ATTACKER, WARD[0])
    attacks.ssh_guessing(recording, 0, ATTACKER, WARD[0])
    attacks.port_scan(recording, 60, ATTACKER, SERVER)
    known = KnownHost(name="the weekly scan", addresses=ATTACKER.address, scope=[ip_network("10.0.1.0/24")])
    path = recording.write(tmp_path / "scenario.pcap")

    def verdicts(**lists):
        return sorted(
            (one.kind, str(one.severity), *one.targets)
            for one in scan(path, settings=Settings(**lists)).incidents
        )

    scans = [("scan", "info", "10.0.1.1"), ("scan", "medium", "10.0.0.20")]
    assert verdicts(scanners=[known]) == [("brute-force", "info", "10.0.1.1"), *scans]
    assert verdicts(monitors=[known]) == [("brute-force", "high", "10.0.1.1"), *scans]


def test_a_forged_flood_counts_its_sources_and_makes_no_devices(tmp_path):
    recording = Recording()
    recording.who_has(0, ROUTER, SERVER)
    for number in range(3000):
        forged = Host(f"10.9.{number >> 8}.{number & 255}", ROUTER.mac)
        recording.tcp(1 + number / 3000, forged, SERVER, 80, SYN)
        recording.udp(1 + number / 3000, forged, SERVER, 53, payloads.dns_exchange(1, "example.org")[0])
    result = scan(recording.write(tmp_path / "scenario.pcap"))
    assert result.incidents[0].evidence["source_addresses"] == 3000
    assert [device.addresses for device in result.devices] == [[ROUTER.address], [SERVER.address]]


def test_a_flood_is_found_on_two_taps_whose_clocks_differ(tmp_path):
    recording = Recording()
    attacks.syn_flood(recording, 0, ROUTER, SERVER, 80, sources=2000)
    skewed = [(at + 30 * (number % 50 == 0), frame) for number, (at, frame) in enumerate(recording.frames)]
    assert [incident.detector for incident in scan(saved(tmp_path, pcap(skewed))).incidents] == ["syn-flood"]
