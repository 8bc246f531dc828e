import csv
import io
import tarfile

import pytest

from tests.oracles import run
from tests.traffic import ATTACKER, CLIENT, ROUTER, SERVER, host, outsider
from wardwatch.devices.listing import device_fields, devices_csv
from wardwatch.devices.roles import MASK
from wardwatch.pipeline import scan
from wardwatch.settings import Settings
from wardwatch.simulate import attacks, payloads
from wardwatch.simulate.frames import EVERYONE, Host
from wardwatch.simulate.recording import Recording


@pytest.fixture
def recording():
    return Recording()


@pytest.fixture
def inventory(recording, tmp_path):
    return lambda **options: scan(recording.write(tmp_path / "a.pcap"), peers=True, **options).devices


def identities(devices):
    return [(device.mac, device.addresses) for device in devices]


def ask_for_address(recording, device, name, vendor=b"udhcp"):
    request = payloads.dhcp(payloads.DHCP_REQUEST, device, {12: name, 60: vendor})
    recording.udp(0, Host("0.0.0.0", device.mac), EVERYONE, 67, request, src_port=68)


def test_a_device_keeps_its_identity_when_its_address_changes(recording, inventory):
    recording.connect(0, CLIENT, SERVER, 80).close()
    recording.connect(100, Host("10.0.0.99", CLIENT.mac), SERVER, 80).close()
    assert identities(inventory()) == [(SERVER.mac, ["10.0.0.20"]), (CLIENT.mac, ["10.0.0.99", "10.0.0.10"])]


@pytest.mark.parametrize("proxy_arp", [False, True])
def test_hosts_behind_a_router_are_not_merged_into_it(proxy_arp, recording, inventory):
    recording.who_has(0, CLIENT, ROUTER)
    for far in (host(5, "10.0.1"), host(6, "10.0.1"), outsider(1)):
        if proxy_arp:
            recording.who_has(1, CLIENT, far.through(ROUTER))
        recording.connect(2, CLIENT, far.through(ROUTER), 80).close()
    expected = [
        (ROUTER.mac, ["10.0.0.1"]),
        (CLIENT.mac, ["10.0.0.10"]),
        (None, ["10.0.1.5"]),
        (None, ["10.0.1.6"]),
    ]
    assert identities(inventory()) == expected


def test_a_poisoner_does_not_take_over_its_victims(recording, inventory):
    recording.who_has(0, CLIENT, SERVER)
    recording.who_has(1, ATTACKER, SERVER)
    attacks.arp_poisoning(recording, 2, ATTACKER, (CLIENT, SERVER), seconds=10)
    assert identities(inventory()) == [(one.mac, [one.address]) for one in (CLIENT, SERVER, ATTACKER)]


def test_home_networks_decide_what_is_a_device(recording, inventory):
    recording.connect(0, CLIENT, outsider(1), 80).close()
    assert identities(inventory(settings=Settings(home_networks=["203.0.0.0/24"]))) == [(None, ["203.0.0.1"])]


def test_each_fact_and_peer_says_where_it_came_from(recording, inventory):
    pump = Host("10.0.0.30", "00:09:fb:00:00:01")
    ask_for_address(recording, pump, b"infusion-07")
    cloud = outsider(9)
    recording.udp(1, pump, SERVER, 53, *payloads.dns_exchange(1, "eu.api.example.org", 1, cloud.packed))
    recording.connect(2, pump, cloud, 443).close()
    fields = device_fields(next(device for device in inventory() if device.mac == pump.mac))
    assert (fields["names"], fields["role"], fields["maker"]) == (
        ["infusion-07"],
        "pump",
        "Philips Patient Monitoring",
    )
    sources = {fact["name"]: fact["source"] for fact in fields["facts"]}
    assert (sources["host-name"], sources["maker"], sources["role"]) == (
        "dhcp",
        "mac-prefix",
        "dhcp host-name",
    )
    assert [(peer["address"], peer["name"], peer["service"]) for peer in fields["peers"]] == [
        ("203.0.0.9", "example.org", "tcp/443"),
        ("10.0.0.20", None, "udp/53"),
    ]


@pytest.mark.parametrize(
    ("mac", "name", "vendor", "shown"),
    [
        ("00:09:fb:00:00:01", b"Markers-iPhone", b"x", MASK),
        ("00:09:fb:00:00:01", b"marker", b"android-dhcp-14", MASK),
        ("00:09:fb:00:00:01", b"Marker", b"MSFT 5.0", MASK),
        ("06:11:22:33:44:55", b"marker", b"x", MASK),
        ("00:09:fb:00:00:01", b"ICU-WS-04", b"MSFT 5.0", "ICU-WS-04"),
        ("00:09:fb:00:00:01", b"ecg-cart", b"udhcp", "ecg-cart"),
    ],
)
def test_names_that_people_chose_are_masked(mac, name, vendor, shown, recording, inventory):
    ask_for_address(recording, Host("10.0.0.30", mac), name, vendor)
    assert inventory()[0].values("host-name") == [shown]


def test_names_stay_text_in_a_spreadsheet(recording, inventory):
    ask_for_address(recording, Host("10.0.0.30", "00:09:fb:00:00:01"), b'=cmd|"x",\x1b[2J\n1')
    (row,) = csv.DictReader(io.StringIO(devices_csv(inventory())))
    assert row["names"] == '\'=cmd|"x",\\x1b[2J\\n1'


def test_each_set_up_is_quiet_and_has_its_device_once_with_the_maker_that_wireshark_knows(
    shared_data, tmp_path
):
    with tarfile.open(shared_data / "captures/benign/iot_sentinel_setup.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    checked = 0
    for note in tmp_path.rglob("_iotdevice-mac.txt"):
        mac, paths = note.read_text().strip(), sorted(note.parent.glob("*.pcap"))
        field = ["-Tfields", "-eeth.src.oui_resolved", "-Y", f"eth.src == {mac}"]
        maker = run("tshark", "-r", paths[0], *field).partition("\n")[0]
        for path in paths:
            result = scan(path)
            (device,) = (device for device in result.devices if device.mac == mac)
            assert device.maker.lower()[:4] == maker.lower()[:4], path
            assert [incident.summary for incident in result.incidents if incident.is_alarm] == [], path
            checked += 1
    assert checked == 450
