import pytest

from tests.traffic import ATTACKER, CLIENT, SERVER, saved
from wardwatch.devices.asset_table import read_assets
from wardwatch.devices.device import Asset
from wardwatch.errors import InputError
from wardwatch.pipeline import scan
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording


@pytest.fixture
def scan_with(tmp_path):
    recording = Recording()
    recording.who_has(0, CLIENT, SERVER)
    attacks.port_scan(recording, 1, ATTACKER, SERVER, range(1, 30))
    path = recording.write(tmp_path / "a.pcap")
    return lambda text: scan(path, assets=read_assets(saved(tmp_path, text.encode(), "assets.csv"))[0])


@pytest.mark.parametrize(
    "text",
    [
        "mac,name,location,criticality\n02:00:00:00:00:14,Pump 3,ICU,critical\n",
        "Assets\r\n\r\nMAC Address;Serial;Device Name;Room;Risk level\r\n0200.0000.0014;7;Pump 3;ICU;Life support\r\n;8;Bed;ICU;\r\n",
        "mac,name,location,criticality\n2:0:0:0:0:14,Pump\xa03,ICU,critical\n",
        "IP\tMAC\tName\tWard\tCriticality\n010.000.000.020\tN/A\tPump 3\tICU\tCRITICAL\n",
    ],
)
def test_the_list_names_a_device_and_raises_its_alarms(text, scan_with):
    result = scan_with(text)
    assert [device.asset for device in result.devices] == [
        Asset(),
        Asset("Pump 3", "ICU", "critical"),
        Asset(),
    ]
    (incident,) = result.incidents
    assert (str(incident.severity), incident.evidence["critical_devices"]) == ("high", ["Pump 3 (10.0.0.20)"])


def test_an_address_that_went_to_another_mac_does_not_match(scan_with):
    result = scan_with("mac,ip,name,criticality\n02:00:00:00:99:99,10.0.0.20,Pump 3,high\n")
    assert {device.asset for device in result.devices} == {Asset()}
    assert str(result.incidents[0].severity) == "medium"


def test_letters_lost_to_another_encoding_get_a_warning(tmp_path):
    _, (warning,) = read_assets(saved(tmp_path, "ip,name\n10.0.0.20,Süd\n".encode("cp1252"), "assets.csv"))
    assert warning.endswith("save the list as CSV UTF-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mac,name\n02:00:00,Pump\n", "row 1: '02:00:00' is not a MAC"),
        ("ip,criticality\n10.0.0.20,1\n", "write the criticality '1' as one of"),
        ("ip,name\n10.0.0.20,A\n10.0.0.20,B\n", "row 2 says something else about 10.0.0.20"),
        ("serial,name\n1,A\n", "expected a column mac or address"),
    ],
)
def test_an_unclear_list_names_its_fault(text, cause, scan_with):
    with pytest.raises(InputError, match=cause):
        scan_with(text)
