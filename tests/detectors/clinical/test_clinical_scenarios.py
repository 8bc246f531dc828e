"""Simulated attacks on clinical traffic, each beside its harmless twins, with the alarms that it must give."""

from dataclasses import replace
from ipaddress import ip_network

import pytest

from tests.oracles import run
from tests.traffic import ATTACKER, CLIENT, ROUTER, SERVER, forwarded, host
from wardwatch.detectors.finding import Severity
from wardwatch.pipeline import scan
from wardwatch.settings import KnownHost, Settings
from wardwatch.simulate import attacks, dicom, hl7, payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording

SCENARIOS = {}
OTHER, RECORDS, HISTORIAN = host(11), host(30), host(31)
MONITOR = hl7.Sender("BEDSIDE", "TEST0001")
DIVERTED = Host(CLIENT.address, ATTACKER.mac)


def scenario(*expected):
    """Each alarm that is expected is its detector, and an address that it must name."""
    return lambda build: SCENARIOS.setdefault(build.__name__, (build, expected))[0]


def result(at, rate=70, sender=MONITOR, number=None):
    return sender.result(at if number is None else number, at, {hl7.HEART_RATE: rate})


def report(recording, times, device=CLIENT, to=SERVER, message=result, delay=0):
    connection = recording.connect(times[0] + delay, device, to, hl7.PORT)
    for at in times:
        hl7.deliver(connection.wait_until(at + delay + 0.01), message(at))
    return connection


def publication(at, rate=70, topic="ward/1/vitals", device=1):
    return payloads.mqtt_publish(
        topic, f'{{"device": {device}, "ts": {1767571200 + at}, "hr": {rate}}}'.encode()
    )


def publish(recording, times, device=CLIENT, to=SERVER, message=publication, delay=0):
    connection = payloads.mqtt_log_in(recording.connect(times[0] + delay, device, to, 1883), "device")
    for at in times:
        connection.wait_until(at + delay + 0.01).send(message(at))
    return connection


def subscribe(recording, times, topics="ward/#", message=publication):
    connection = payloads.mqtt_log_in(recording.connect(times[0], HISTORIAN, SERVER, 1883), "historian")
    payloads.mqtt_subscribe(connection, topics)
    for at in times:
        connection.wait_until(at + 0.02).answer(message(at))


def associate(recording, at, client=CLIENT, title="CT", **options):
    return dicom.associate(recording.connect(at, client, SERVER, dicom.PORT), title, "PACS", **options)


def fetch(connection, studies, pause=0):
    for number in range(studies):
        dicom.move(connection.wait_until(connection.at + pause), {dicom.STUDY: f"2.25.{number}"})


# Changed on the way


@scenario(("rewritten-packets", CLIENT))
def a_host_in_the_middle_changes_an_hl7_reading(recording):
    attacks.rewrite_in_transit(report(recording, range(5)), ATTACKER, result(5, 41), result(5, 72))


@scenario(("rewritten-packets", CLIENT))
def a_host_in_the_middle_shortens_an_mqtt_reading(recording):
    attacks.rewrite_in_transit(
        publish(recording, range(5)), ATTACKER, publication(5, 180), publication(5, 80)
    )


@scenario(("rewritten-packets", CLIENT))
def a_change_that_keeps_every_header_and_the_checksum(recording):
    connection = recording.connect(0, CLIENT, Host(SERVER.address, ATTACKER.mac), hl7.PORT).send(
        result(0, 141)
    )
    _, frame = recording.frames[-2]
    recording.add(
        connection.at, SERVER.packed_mac + ATTACKER.packed_mac + frame[12:].replace(b"|141|", b"|072|")
    )


@scenario(("rewritten-packets", CLIENT))
def a_segment_is_injected_ahead_of_the_real_one(recording):
    report(recording, range(5)).send_beside(result(5, 30), DIVERTED, SERVER).send(result(5), after=20)


@scenario()
def retransmissions_come_joined_and_over_another_router(recording):
    connection = report(recording, range(5)).send_beside(result(5), CLIENT, SERVER)
    connection.hosts = CLIENT.through(ROUTER), SERVER
    connection.send(result(5) + result(6), after=1)


@scenario()
def every_packet_is_seen_before_and_after_a_router(recording):
    far = Host(SERVER.address, ROUTER.mac)
    report(recording, range(60), to=far)
    publish(recording, range(60), to=far)
    sent = [(at, frame) for at, frame in recording.frames if frame[:6] == ROUTER.packed_mac]
    recording.frames += [(at + 0.0001, forwarded(frame, ROUTER, SERVER)) for at, frame in sent]


@scenario(("altered-readings", ATTACKER))
def a_proxy_changes_one_hl7_reading(recording):
    report(recording, range(9), to=ATTACKER)
    report(recording, range(9), ATTACKER, SERVER, lambda at: result(at, 70 + (at == 4)), delay=0.05)


@scenario(("altered-readings", ATTACKER))
def a_proxy_changes_mqtt_readings(recording):
    publish(recording, range(9), to=ATTACKER)
    publish(recording, range(9), ATTACKER, SERVER, lambda at: publication(at, 170), delay=0.05)


@scenario(("altered-readings", CLIENT))
def a_transparent_proxy_changes_an_hl7_reading(recording):
    report(recording, range(9), to=Host(SERVER.address, ATTACKER.mac))
    report(recording, range(9), DIVERTED, SERVER, lambda at: result(at, 70 + 30 * (at == 4)), delay=0.05)


@scenario(("altered-readings", CLIENT))
def a_transparent_proxy_changes_mqtt_readings(recording):
    publish(recording, range(9), to=Host(SERVER.address, ATTACKER.mac))
    publish(recording, range(9), DIVERTED, SERVER, lambda at: publication(at, 170), delay=0.05)


@scenario()
def a_load_balancer_that_keeps_the_senders_address_passes_everything_on(recording):
    for speak in (report, publish):
        speak(recording, range(30), to=Host(SERVER.address, ROUTER.mac))
        speak(recording, range(30), CLIENT.through(ROUTER), delay=1.2)


@scenario(("altered-readings", SERVER))
def a_broker_changes_readings(recording):
    publish(recording, range(9))
    subscribe(recording, range(9), message=lambda at: publication(at, 95))


@scenario()
def an_engine_rounds_converts_and_readdresses_what_it_forwards(recording):
    def measured(at):
        return MONITOR.result(at, at, {hl7.HEART_RATE: 70.6, "150364": "37.0|Cel", hl7.SATURATION: 97.4})

    def forwarded_as(at):
        message = MONITOR.result(at, at, {hl7.HEART_RATE: 71, "150364": "98.6|degF", hl7.SATURATION: "97.0"})
        return message.replace(b"|WARD|||", b"|WARD|EHR||")

    report(recording, range(30), message=measured)
    report(recording, range(30), SERVER, RECORDS, forwarded_as, delay=0.05)


@scenario()
def a_lagging_engine_forwards_for_a_device_with_one_control_id_and_no_clock(recording):
    def message(at):
        return result(0, 60 + at)

    report(recording, range(30), message=message)
    report(recording, range(30), SERVER, RECORDS, message, delay=1.5)


@scenario()
def a_lagging_broker_forwards_publications_some_of_which_were_not_captured(recording):
    publish(recording, [at for at in range(40) if at % 3])
    subscribe(recording, range(40))
    publish(recording, range(40), OTHER, message=lambda at: publication(at, topic="ward/2"))
    subscribe(recording, range(1, 41), message=lambda at: publication(at - 1, topic="ward/2"))


# Impossible vital signs


def go_on(connection, path, rates, start=20, delay=0):
    connection.hosts = path, SERVER
    for at, rate in enumerate(rates, start):
        hl7.deliver(connection.wait_until(at + 0.01 + delay), result(at, rate))


@scenario(("impossible-readings", CLIENT))
def impossible_values_from_another_mac(recording):
    go_on(report(recording, range(20)), DIVERTED, [70, 420])


@scenario(("impossible-readings", CLIENT))
def impossible_values_with_another_ttl(recording):
    connection = publish(recording, range(20))
    connection.hosts = replace(CLIENT, ttl=63), SERVER
    connection.send(publication(20, 600), after=1)


@scenario(("impossible-readings", CLIENT))
def impossible_values_that_begin_to_come_late(recording):
    go_on(report(recording, range(20)), CLIENT, [420, 430], delay=0.08)


@scenario()
def a_patient_deteriorates_and_a_sensor_falls_off_as_the_router_fails_over(recording):
    go_on(
        report(recording, range(20)),
        CLIENT.through(ROUTER),
        [140, 260, 310, 25, 0, 0, -1, 511, 999, 8388607, ""],
    )


@scenario()
def a_device_that_misreads_by_itself_is_rerouted(recording):
    connection = report(recording, range(20), message=lambda at: result(at, 400 + at))
    go_on(connection, CLIENT.through(ROUTER), [420, 430, 440])


# Replays and second hosts


@scenario(("replayed-messages", ATTACKER))
def old_hl7_messages_are_replayed(recording):
    report(recording, range(20))
    attacks.send_as_device(recording, 30, ATTACKER, SERVER, map(result, range(5)))


@scenario(("replayed-messages", ATTACKER))
def old_publications_are_replayed(recording):
    publish(recording, range(20))
    publish(recording, range(5), ATTACKER, delay=30)


@scenario()
def a_sender_resends_after_lost_acknowledgements_and_then_its_whole_queue(recording):
    connection = report(recording, range(20))
    for _ in range(5):
        connection.send(result(19), after=10)
    report(recording, range(20), delay=100)


@scenario()
def a_restart_resets_the_control_ids(recording):
    report(recording, range(20))
    report(recording, range(25, 45), message=lambda at: result(at, 90, number=at - 25))


@scenario()
def a_standby_takes_over_repeats_the_last_messages_and_fails_back(recording):
    report(recording, range(0, 100, 10))
    report(recording, range(70, 400, 10), OTHER, delay=40)
    report(recording, range(450, 600, 10))


@scenario()
def a_device_gets_a_new_lease_and_is_later_replaced(recording):
    report(recording, range(20))
    report(recording, range(30), Host(OTHER.address, CLIENT.mac), delay=25)
    report(recording, range(100, 2000, 20), host(12))


@scenario(("impostor", ATTACKER), ("impostor", CLIENT))
def a_second_host_injects_messages_under_a_monitors_name(recording):
    report(recording, range(0, 100, 10))
    attacks.send_as_device(recording, 45, ATTACKER, SERVER, [result(45, 30)])


@scenario(("impostor", ATTACKER))
def a_second_host_injects_readings_into_a_devices_topic(recording):
    publish(recording, range(40))
    publish(recording, [30], ATTACKER, message=lambda at: publication(at, 30), delay=0.5)


@scenario(("impostor", ATTACKER))
def a_second_host_uses_a_scanners_title(recording):
    for at, client in ((0, CLIENT), (300, CLIENT), (1000, ATTACKER), (1200, CLIENT)):
        dicom.release(associate(recording, at, client))


@scenario()
def more_devices_of_one_model_are_switched_on(recording):
    report(recording, range(0, 100, 10))
    report(
        recording,
        range(45, 100, 10),
        OTHER,
        message=lambda at: result(at, sender=hl7.Sender("BEDSIDE", "TEST0002")),
    )
    for start, pump in ((0, host(12)), (45, host(13))):
        sender = hl7.Sender("PUMP", "TEST0001", pump.mac, hl7.PUMP)
        report(
            recording,
            range(start, 100, 10),
            pump,
            message=lambda at, sender=sender: result(at, sender=sender),
        )
    publish(recording, range(60))
    publish(recording, range(30, 60), OTHER, message=lambda at: publication(at, device=2))


@scenario()
def two_nodes_of_one_system_take_turns(recording):
    report(recording, range(0, 200, 20))
    report(recording, range(10, 200, 20), OTHER)


@scenario()
def a_cart_moves_between_cable_and_wireless_and_tools_keep_their_default_title(recording):
    for at, client in enumerate([CLIENT, CLIENT, OTHER, CLIENT, OTHER, CLIENT]):
        dicom.release(associate(recording, 1800 * at, client))
        dicom.release(associate(recording, at, client, "ECHOSCU"))


# Abuse of services


@scenario(("title-guessing", ATTACKER))
def titles_are_guessed(recording):
    attacks.title_guessing(recording, 0, ATTACKER, SERVER, guesses=10)


@scenario()
def a_misconfigured_modality_retries_and_its_installer_tries_three_titles(recording):
    for at in range(60):
        associate(recording, 5 * at, title=f"CT{at % 3}", accepted=False).close()


@scenario(("bulk-retrieval", ATTACKER))
def an_archive_is_listed_and_fetched(recording):
    attacks.bulk_retrieval(recording, 0, ATTACKER, SERVER, "PACS", studies=25)


@scenario(("bulk-retrieval", ATTACKER))
def an_archive_is_fetched_with_one_request(recording):
    dicom.move(associate(recording, 0, ATTACKER), {dicom.PATIENT: "*"}, images=5000)


@scenario()
def priors_are_prefetched_for_a_worklist_and_for_todays_studies(recording):
    connection = dicom.find(associate(recording, 0), {dicom.NAME: "*"}, model=dicom.WORKLIST)
    dicom.find(connection, {dicom.NAME: "*", dicom.STUDY_DATE: "20260105"})
    fetch(dicom.find(connection, {dicom.PATIENT: "TEST0001"}), 80)


@scenario()
def a_reader_lists_everything_and_opens_large_studies_one_by_one(recording):
    fetch(dicom.find(associate(recording, 0), {dicom.NAME: "*"}), 40, pause=60)


@scenario(("wildcard-subscription", ATTACKER))
def a_newcomer_subscribes_to_everything(recording):
    publish(recording, range(60))
    attacks.wildcard_subscription(recording, 40, ATTACKER, SERVER)


@scenario()
def historians_subscribe_to_everything_and_reconnect(recording):
    publish(recording, range(200))
    subscribe(recording, range(60), "#")
    attacks.wildcard_subscription(recording, 100, HISTORIAN, SERVER)
    standing = payloads.mqtt_log_in(
        recording.connect(150, RECORDS, SERVER, 1883), "ehr", "secret", clean=False
    )
    payloads.mqtt_subscribe(standing, "#")


def written(name, folder):
    recording = Recording()
    SCENARIOS[name][0](recording)
    return recording.write(folder / "scenario.pcap")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, tmp_path):
    alarms = [incident for incident in scan(written(name, tmp_path)).incidents if incident.is_alarm]
    expected = SCENARIOS[name][1]
    assert [alarm.detector for alarm in alarms] == list(dict(expected)), [alarm.summary for alarm in alarms]
    assert all(named.address in alarms[0].sources + alarms[0].targets for _, named in expected)


@pytest.fixture(scope="module")
def every_attack(tmp_path_factory):
    """One attack for each detector, on days far enough apart to be forgotten."""
    recording = Recording()
    for build in {expected[0][0]: build for build, expected in SCENARIOS.values() if expected}.values():
        part = Recording()
        build(part)
        start = recording.frames[-1][0] + 10 * 86_400 if recording.frames else 0
        recording.frames += [(start + at, frame) for at, frame in part.frames]
    return recording.write(tmp_path_factory.mktemp("attacks") / "attacks.pcap")


def test_results_do_not_depend_on_batch_size(every_attack):
    assert scan(every_attack, batch_rows=7).incidents == scan(every_attack).incidents != []


def test_each_filter_shows_packets(every_attack):
    for alarm in filter(lambda incident: incident.is_alarm, scan(every_attack).incidents):
        assert run("tshark", "-nr", every_attack, "-Y", alarm.wireshark_filter), alarm.summary


@pytest.mark.parametrize("name", ["a_newcomer_subscribes_to_everything", "an_archive_is_listed_and_fetched"])
def test_a_listed_integration_is_expected(name, tmp_path):
    known = KnownHost(name="research export", addresses=ATTACKER.address, scope=[ip_network("10.0.0.0/24")])
    incidents = scan(written(name, tmp_path), settings=Settings(integrations=(known,))).incidents
    assert [one.severity for one in incidents if one.kind == "exfiltration"] == [Severity.INFO]
