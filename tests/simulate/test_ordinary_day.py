from tests.oracles import run
from wardwatch.pipeline import scan
from wardwatch.simulate import ward
from wardwatch.simulate.recording import Recording


def test_the_ordinary_day_is_well_formed_and_quiet(tmp_path):
    recording = Recording()
    ward.ordinary_day(recording)
    path = recording.write(tmp_path / "day.pcap")
    assert [incident.summary for incident in scan(path).incidents if incident.is_alarm] == []
    checks = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]
    faults = "ip.checksum.status == 0 || tcp.checksum.status == 0 || udp.checksum.status == 0 || (udp && _ws.malformed)"
    assert run("tshark", "-nr", path, "-c5000", *checks, "-Y", faults) == ""
