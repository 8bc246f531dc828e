"""Stepping stones in recordings of real OpenSSH and in simulated scenarios, each beside a harmless twin."""

import math

import pytest

from tests.oracles import run
from tests.recording.recorded import SSH
from tests.traffic import ATTACKER, CLIENT, SERVER, host
from wardwatch.detectors import stepping_stone
from wardwatch.pipeline import scan
from wardwatch.settings import Settings
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording
from wardwatch.simulate.terminal import Terminal

STONE, FAR = host(30), host(40)


def stones(path, batch_rows=4096, **settings):
    incidents = scan(path, settings=Settings(**settings), batch_rows=batch_rows).incidents
    return [incident for incident in incidents if incident.kind == "stepping-stone"]


@pytest.fixture
def recording():
    return Recording()


@pytest.fixture
def terminal(recording):
    return Terminal(recording, 0, ATTACKER)


@pytest.fixture
def found(recording, tmp_path):
    return lambda **settings: stones(recording.write(tmp_path / "scenario.pcap"), **settings)


# The round trips in milliseconds that the recorder gave each link.
@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("typed-3-hops", [22, 150, 131]),
        ("typed-3-hops-port-2222", [1, 33, 35]),
        ("nested-with-passwords", [19, 61]),
        ("proxy-jump", [2, 122]),
    ],
)
def test_a_recorded_chain_shows_one_level_for_each_hop(name, links):
    (incident,) = stones(SSH / f"{name}.pcap.gz")
    assert (incident.is_alarm, incident.sources, incident.targets) == (True, ["10.77.0.1"], ["10.77.0.2"])
    expected = [sum(links[:hops]) for hops in range(1, len(links) + 1)]
    assert incident.evidence["echo_levels_ms"] == pytest.approx(expected, rel=0.1, abs=2)


def test_a_recorded_chain_is_found_through_keystroke_obfuscation():
    assert [one.evidence["hops_at_least"] for one in stones(SSH / "obfuscated-chain.pcap.gz")] == [2]


@pytest.mark.parametrize(
    "name", ["slow-link", "changing-link", "steady-slow-shell", "loaded-shell", "obfuscated-direct"]
)
def test_a_recorded_direct_connection_is_quiet(name):
    assert stones(SSH / f"{name}.pcap.gz") == []


def test_both_recorded_connections_are_linked_and_the_filter_shows_them():
    path = SSH / "typed-2-hops-both-links.pcap.gz"
    (incident,) = stones(path)
    assert incident.targets == ["10.77.0.2", "10.77.0.3"]
    assert run("tshark", "-nr", path, "-Y", f"tcp && !({incident.wireshark_filter})") == ""


@pytest.mark.parametrize("port", [22, 23, 8022])
def test_a_hop_with_no_delay_is_found_by_its_two_connections(port, terminal, found):
    terminal.log_in(STONE, port=port).work(1).log_in(SERVER, 0.0002, port).work().close()
    (incident,) = found()
    assert (incident.sources, incident.targets) == ([ATTACKER.address], [STONE.address, SERVER.address])


def test_addresses_may_be_ipv6(recording, found):
    near, middle, far = (Host(f"fd00::{number}", host(number).mac) for number in (1, 2, 3))
    Terminal(recording, 0, near).log_in(middle).log_in(far).work().close()
    assert [incident.targets for incident in found()] == [["fd00::2", "fd00::3"]]


def test_people_who_type_into_and_out_of_one_host_at_once_are_not_linked(recording, found):
    for number in range(5):
        Terminal(recording, 0, host(100 + number)).log_in(STONE).work(30).close()
        Terminal(recording, 0, STONE).log_in(host(200 + number)).work(30).close()
    assert found() == []


@pytest.mark.parametrize("hops", [2, 3, 4])
def test_hops_that_the_sensor_cannot_see_are_counted(hops, terminal, found):
    terminal.log_in(STONE).work(1)
    for number in range(1, hops):
        terminal.log_in(host(100 + number), 0.02, seen=False).work(2)
    terminal.work().close()
    assert [incident.evidence["hops_at_least"] for incident in found()] == [hops]
    assert found(thresholds={"stepping_stone": {"hops": hops + 1}}) == []


def test_a_shell_that_turns_slow_with_no_login_is_quiet(terminal, found):
    terminal.log_in(STONE).work(1).shell = lambda: 0.02
    terminal.work(6).close()
    assert found() == []


def test_an_unevenly_slow_program_is_quiet_however_long_it_takes_to_start(recording, terminal, found):
    terminal.log_in(STONE).work(1).prompt(after=2).shell = lambda: recording.random.expovariate(50)
    terminal.work(12).close()
    assert found() == []


def test_a_steadily_slow_program_is_quiet_because_keys_queue_in_it(terminal, found):
    terminal.log_in(STONE).work(1).prompt(after=2).shell = lambda: 0.09
    terminal.work(12).close()
    assert found() == []


def test_outliers_hide_a_chain_unless_they_are_removed(terminal, found):
    stalls = iter([0.0003, 0.0003, 0.06, 0.0003, 0.0003, 0.0003, 0.0003] * 30)
    terminal.log_in(STONE).work(1).log_in(SERVER, 0.01, seen=False).shell = lambda: next(stalls)
    terminal.work(6).close()
    assert len(found()) == 1
    assert found(thresholds={"stepping_stone": {"outlier_fence": math.inf}}) == []


def test_a_jump_host_is_expected_only_within_its_scope(recording, found):
    for at, target in ((0, SERVER), (200, FAR)):
        Terminal(recording, at, CLIENT).log_in(STONE).log_in(target).work().close()
    gate = {"name": "the vendor gateway", "addresses": STONE.address, "scope": SERVER.address}
    verdicts = [(str(one.severity), one.targets[1]) for one in found(jump_hosts=[gate])]
    assert verdicts == [("medium", FAR.address), ("info", SERVER.address)]


@pytest.mark.parametrize(("beyond", "severity"), [([SERVER], "info"), ([SERVER, FAR], "medium")])
def test_a_jump_host_accounts_for_one_unseen_hop(beyond, severity, terminal, found):
    terminal.log_in(STONE).work(1)
    for server in beyond:
        terminal.log_in(server, 0.02, seen=False).work()
    terminal.close()
    gate = {"name": "the vendor gateway", "addresses": STONE.address, "scope": "10.0.0.0/8"}
    assert [str(one.severity) for one in found(jump_hosts=[gate])] == [severity]


def test_a_slow_shell_stays_quiet_through_a_long_session_of_slow_commands(terminal, found):
    terminal.log_in(STONE).shell = lambda: 0.03
    for _ in range(300):
        terminal.type(6).prompt(after=1)
    terminal.close()
    assert found() == []


@pytest.mark.parametrize("seen", [True, False])
def test_a_long_session_is_one_incident_whatever_the_batch_size(seen, terminal, found):
    terminal.log_in(STONE).work(1).log_in(SERVER, 0.02, seen=seen).work(100).close()
    (incident,) = found()
    assert incident.last_seen - incident.first_seen > 0.9 * terminal.at * 1e9
    assert found(batch_rows=300) == [incident]


def test_sessions_over_the_cap_are_counted(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(stepping_stone, "MAX_SESSIONS", 3)
    for number in range(5):
        Terminal(recording, 0, host(100 + number)).log_in(STONE).work(1).close()
    assert scan(recording.write(tmp_path / "scenario.pcap")).summary.evicted["stepping-stone"] == 2
