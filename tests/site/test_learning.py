"""A simulated site: four sensors publish to a broker and call their maker's cloud."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.days import DAY, HOUR, OTHER, SENSOR, SENSORS, beacon, call, ordinary
from tests.oracles import run
from tests.traffic import ATTACKER, ROUTER, SERVER, host, outsider, saved
from wardwatch.capture.packets import SYN
from wardwatch.errors import InputError
from wardwatch.settings import KnownHost, Settings
from wardwatch.simulate import attacks, payloads
from wardwatch.simulate.frames import EVERYONE, Host
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site
from wardwatch.store.suppressions import Scope


@pytest.fixture(scope="module")
def learned_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    result = learn(Site(folder / "site"), ordinary(0).write(folder / "day.pcap"))
    assert (result.devices, result.method, list(result.outside_peers)) == (6, "default", ["maker.example"])
    return folder / "site"


@pytest.fixture
def site(learned_folder, tmp_path):
    return Site(shutil.copytree(learned_folder, tmp_path / "site"))


@pytest.fixture
def scan(site, tmp_path):
    def incidents(recording, alarms_only=True):
        found = scan_site(site, recording.write(tmp_path / "scan.pcap")).incidents
        return [one for one in found if one.is_alarm or (not alarms_only and one.detector != "cleartext")]

    return incidents


def test_another_ordinary_day_is_quiet_although_the_clouds_addresses_rotate(scan):
    assert scan(ordinary(1), alarms_only=False) == []


def test_a_beacon_to_a_new_peer(scan):
    beacon(day := ordinary(1), outsider(7))
    (alarm,) = scan(day)
    assert (alarm.kind, alarm.sources, alarm.targets) == ("beacon", [SENSOR.address], ["203.0.0.7"])
    assert "40 times, on average every 60 seconds" in alarm.summary


def test_a_long_lived_channel_to_a_new_peer(scan):
    channel = (day := ordinary(1)).connect(HOUR, SENSOR, outsider(7), 443)
    for _ in range(30):
        channel.send(b"ping", after=200).answer(b"pong")
    assert [(alarm.kind, "kept a channel open" in alarm.summary) for alarm in scan(day)] == [("beacon", True)]


def test_exfiltration_says_how_much_and_the_most_before(scan):
    call(day := ordinary(1), 2 * HOUR + 10, SENSOR, outsider(7), 443, 8_000_000)
    (alarm,) = scan(day)
    # 5,480 segments and four other packets, each with 54 bytes of headers
    assert (alarm.kind, alarm.evidence["bytes_sent"]) == ("exfiltration", 8_000_000 + 54 * 5485)
    assert "sent 8.3 MB to 203.0.0.7 on tcp/443" in alarm.summary
    assert "the most before was 3." in alarm.summary


def test_one_weak_sign_is_a_notice_and_two_are_an_alarm(scan):
    call(day := ordinary(1), HOUR, SENSOR, host(21), 1883)
    assert [str(one.severity) for one in scan(day, alarms_only=False) if one.detector == "baseline"] == [
        "low"
    ]
    call(day := ordinary(2), HOUR, SENSOR, OTHER, 23)
    assert [(alarm.sources, alarm.targets) for alarm in scan(day)] == [([SENSOR.address], [OTHER.address])]


def test_a_publish_rate_far_above_its_own(scan):
    session = payloads.mqtt_log_in((day := ordinary(1)).connect(HOUR, SENSOR, SERVER, 1883), "again")
    for _ in range(3000):
        session.send(payloads.mqtt_publish("t", b"1"), after=0.05)
    assert [(alarm.kind, "MQTT messages" in alarm.summary) for alarm in scan(day)] == [("flood", True)]


def test_what_a_rule_explains_makes_no_second_alarm(scan):
    attacks.port_scan(day := ordinary(1), HOUR, SENSOR, OTHER)
    assert [alarm.detector for alarm in scan(day)] == ["port-scan"]


def test_a_new_device_and_a_silent_one_are_notices(scan):
    day = ordinary(1, [*SENSORS, host(35)])
    day.frames = [
        (at, frame) for at, frame in day.frames if at < 12 * HOUR or SENSOR.packed_mac not in frame[:12]
    ]
    found = {one.detector: one for one in scan(day, alarms_only=False)}
    assert (found["new-device"].sources, found["silent-device"].sources) == (["10.0.0.35"], [SENSOR.address])
    assert "sent nothing for 12 hours" in found["silent-device"].summary
    assert not any(one.is_alarm for one in found.values())


def test_a_silent_mirror_port_is_one_notice_about_the_sensor(scan):
    day = ordinary(1)
    day.frames = [(at, frame) for at, frame in day.frames if not 5 * HOUR < at < 8 * HOUR]
    assert [one.detector for one in scan(day, alarms_only=False)] == ["silent-sensor"]


def test_devices_keep_their_baseline_when_their_addresses_change(scan):
    swapped = [Host(one.address, other.mac) for one, other in zip(SENSORS, SENSORS[::-1], strict=True)]
    assert scan(ordinary(1, [Host("10.0.0.99", swapped[0].mac), *swapped[1:]]), alarms_only=False) == []


def test_only_a_false_alarm_teaches_and_only_its_own_relation(site, scan):
    def alarms(number, peer, sensor_also=None):
        beacon(day := ordinary(number), peer)
        if sensor_also:
            call(day, 9 * HOUR, OTHER, sensor_also, 4444)
        return {(alarm.sources[0], alarm.targets[0]): alarm for alarm in scan(day)}

    review, usual, other = Review(site), outsider(7), outsider(8)
    first, second = (SENSOR.address, usual.address), (OTHER.address, usual.address)
    found = alarms(1, usual, usual)
    review.confirm(found[second].id, "engineer")
    review.dismiss(found[first].id, "authorised", "engineer")
    dismissal = review.dismiss(alarms(2, usual)[first].id, "false-alarm", "engineer")
    assert list(alarms(3, usual, usual)) == [second]
    assert list(alarms(4, other)) == [(SENSOR.address, other.address)]
    assert len(list(site.folder.glob("model-*"))) == 2  # as learned, and updated from the verdicts
    review.undo(dismissal.number, "engineer")
    assert list(alarms(20, usual)) == [first]


def test_a_false_alarm_does_not_excuse_far_more_of_the_same(site, scan):
    def upload(number, size):
        call(day := ordinary(number), HOUR, SENSOR, outsider(7), 443, size)
        return scan(day)

    Review(site).dismiss(upload(1, 2_000_000)[0].id, "false-alarm", "engineer")
    assert (len(upload(2, 3_000_000)), len(upload(3, 20_000_000))) == (0, 1)


def test_learning_again_adds_traffic_but_leaves_out_attacks_and_scanners(site, scan, tmp_path):
    def day_with_news(number):
        beacon(day := ordinary(number), outsider(7))
        call(day, 12 * HOUR, SENSORS[2], outsider(900), 8443)
        call(day, 21 * HOUR, ATTACKER, OTHER, 22)
        attacks.port_scan(day, 22 * HOUR, SENSORS[3], outsider(5000), range(1, 30))
        return day

    Review(site).confirm(next(one.id for one in scan(day_with_news(1)) if one.kind == "beacon"), "engineer")
    scanner = KnownHost(name="scanner", addresses=ATTACKER.address, scope="10.0.0.0/8")
    known = Site(site.folder, Settings(scanners=[scanner]))
    result = learn(known, day_with_news(1).write(tmp_path / "more.pcap"), method="none")
    assert (list(result.outside_peers), result.device_hours) == (["maker.example", "203.0.3.132"], 6 * 48)
    assert (sorted(one.kind for one in result.left_out), result.scanner_hours_left_out) == (
        ["beacon", "scan"],
        2,
    )
    assert [SENSORS[2].address] in [one.sources for one in result.accepted]
    sources = {alarm.sources[0] for alarm in scan(day_with_news(20))}
    assert sources == {SENSOR.address, SENSORS[3].address, ATTACKER.address}


def test_a_sweep_does_not_hide_what_else_its_source_does(scan):
    beacon(day := ordinary(1), outsider(7))
    for at in (HOUR, 12 * HOUR):
        for number in range(1, 60):
            day.tcp(at + number / 100, SENSOR, host(number, "10.0.5"), 23, SYN)
    assert sorted(alarm.kind for alarm in scan(day)) == ["beacon", "scan"]


def test_a_device_that_is_silent_throughout_and_a_suppression_of_only_that(site, scan):
    (notice,) = scan(ordinary(1, SENSORS[1:]), alarms_only=False)
    assert (notice.detector, notice.sources) == ("silent-device", [SENSOR.address])
    Review(site).suppress(Scope.of(notice), "away for service", "engineer", days=7)
    assert scan(ordinary(2, SENSORS[1:]), alarms_only=False) == []
    call(day := ordinary(3), HOUR, SENSOR, OTHER, 445)
    assert len(scan(day)) == 1


def test_a_joined_incident_still_tells_of_each_part(site, scan):
    for number, (peer, port) in enumerate([(OTHER, 445), (SENSORS[2], 8443)], 1):
        call(day := ordinary(number), HOUR, SENSOR, peer, port)
        (alarm,) = scan(day)
    joined, flows = Review(site).incident(alarm.id)
    assert ("tcp/8443" in joined.incident.summary, set(flows["dst_port"])) == (True, {445, 8443})
    assert "tcp/445" in joined.incident.evidence["other_findings"][0]["summary"]


def test_names_that_may_be_a_persons_are_not_kept(tmp_path):
    site, day = Site(tmp_path / "site"), ordinary(0, hours=4)
    for name, peer in (("marker-phone.local", host(50)), ("marker.portal.example", outsider(7))):
        day.udp(50, SENSOR, ROUTER, 53, *payloads.dns_exchange(1, name, 1, peer.packed))
        call(day, 51, SENSOR, peer, 443)
    learn(site, day.write(tmp_path / "day.pcap"), method="none")
    hours = site.learned().history.hours
    assert set(hours["host_name"]) == {None, "api.maker.example"}
    assert set(hours["domain"]) == {peer.name for device in site.devices() for peer in device.peers}
    assert set(hours["domain"]) == {None, "maker.example", "portal.example"}


def test_a_device_with_little_history_borrows_from_its_kind(tmp_path):
    def named(recording, sensors):
        for sensor in sensors:
            request = payloads.dhcp(payloads.DHCP_REQUEST, sensor, {12: b"infusion-pump"})
            recording.udp(0, Host("0.0.0.0", sensor.mac), EVERYONE, 67, request, src_port=68)
        return recording

    site, day = Site(tmp_path / "site"), named(ordinary(0, SENSORS[1:]), SENSORS)
    day.who_has(1, SENSOR, ROUTER)
    learn(site, day.write(tmp_path / "day.pcap"), method="none")
    assert [
        one.summary
        for one in scan_site(site, ordinary(1).write(tmp_path / "next.pcap")).incidents
        if one.is_alarm
    ] == []


def test_drift_suggests_learning_again(site, tmp_path):
    day = ordinary(1)
    for at in range(0, DAY, HOUR):
        for sensor in SENSORS:
            call(day, at, sensor, host(21), 1883)
    assert (
        "run `wardwatch learn` again" in scan_site(site, day.write(tmp_path / "a.pcap")).summary.warnings[0]
    )


def test_the_budget_sets_the_threshold(site, tmp_path):
    call(day := ordinary(1), HOUR, SENSOR, host(21), 1883)
    lenient = Site(site.folder, Settings(false_alarms_per_device_day=1))
    assert sum(one.is_alarm for one in scan_site(lenient, day.write(tmp_path / "a.pcap")).incidents) == 1


def test_a_mud_profile_lists_the_devices_relations(wardwatch, site):
    profile = json.loads(wardwatch("mud", SENSOR.address, "--site", site.folder).stdout)
    acls = {
        acl["name"]: [ace["matches"] for ace in acl["aces"]["ace"]]
        for acl in profile["ietf-access-control-list:acls"]["acl"]
    }
    assert profile["ietf-mud:mud"]["from-device-policy"]["access-lists"]["access-list"] == [
        {"name": "from-device-ipv4"}
    ]
    assert (len(acls["from-device-ipv4"]), len(acls["to-device-ipv4"])) == (3, 3)
    assert {
        "ipv4": {"protocol": 6, "ietf-acldns:src-dnsname": "api.maker.example"},
        "tcp": {
            "source-port": {"operator": "eq", "port": 443},
            "ietf-mud:direction-initiated": "from-device",
        },
    } in acls["to-device-ipv4"]


@pytest.mark.parametrize(
    "step",
    ["wardwatch.site.learning.learn_baseline", "polars.DataFrame.write_parquet", "pathlib.Path.replace"],
)
def test_a_kill_while_learning_leaves_the_baseline_whole(step, site, scan, tmp_path):
    owner, _, name = step.rpartition(".")
    script = f"""
import os, pkgutil, sys
from wardwatch.site import folder, learning
setattr(pkgutil.resolve_name("{owner}"), "{name}", lambda *_, **__: os.kill(os.getpid(), 9))
learning.learn(folder.Site(sys.argv[1]), sys.argv[2], method="none")
"""
    before, capture = site.learned_path.read_bytes(), ordinary(1, hours=2).write(tmp_path / "more.pcap")
    assert subprocess.run([sys.executable, "-c", script, site.folder, capture]).returncode == -signal.SIGKILL
    assert site.learned_path.read_bytes() == before
    assert scan(ordinary(2, hours=2)) == []


def test_a_damaged_baseline_is_refused_and_can_be_learned_afresh(site, tmp_path):
    capture = ordinary(1, hours=2).write(tmp_path / "a.pcap")
    saved(site.folder, site.learned_path.read_bytes()[:-100], site.learned_path.name)
    with pytest.raises(InputError, match="--afresh"):
        scan_site(site, capture)
    assert learn(site, capture, method="lightgbm", afresh=True).method == "lightgbm"
    assert len(list(site.folder.glob("model-*"))) == 1


def test_one_false_modbus_command_is_one_alarm(shared_data, tmp_path):
    capture, site = shared_data / "captures/attacks/modbus_fake_command.pcap", Site(tmp_path / "site")
    cut = f"{float(run('capinfos', '-TrSa', capture).split()[1]) + 240:.6f}"
    for option, name in (("-B", "learn.pcap"), ("-A", "scan.pcap")):
        run("editcap", option, cut, capture, tmp_path / name)
    learn(site, tmp_path / "learn.pcap")
    alarms = [one for one in scan_site(site, tmp_path / "scan.pcap").incidents if one.is_alarm]
    assert [(alarm.sources, alarm.targets) for alarm in alarms] == [(["192.168.1.101"], ["192.168.1.102"])]
