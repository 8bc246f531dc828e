"""Profiles are checked by libyang against RFC 8520's own YANG modules, which pyang ships."""

import json
from importlib.metadata import files

from tests.oracles import run
from tests.traffic import CLIENT, ROUTER, SERVER, outsider
from wardwatch.simulate import payloads
from wardwatch.simulate.frames import EVERYONE
from wardwatch.simulate.recording import Recording
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn

MODULES = ("ietf-access-control-list.yang", "ietf-mud.yang", "ietf-acldns.yang")


def test_a_profile_is_valid_by_the_yang_model(tmp_path):
    recording, site = Recording(), Site(tmp_path / "site")
    for at in range(0, 4 * 3600, 3600):
        recording.who_has(at, CLIENT, ROUTER)
        recording.ping(at + 1, SERVER, CLIENT)
        recording.udp(at + 2, CLIENT, EVERYONE, 40_000, b"here")
        recording.udp(
            at + 3, CLIENT, ROUTER, 53, *payloads.dns_exchange(1, "a.example", 1, outsider(1).packed)
        )
        recording.connect(at + 4, CLIENT, outsider(1), 443).send(b"hello").close()
    learn(site, recording.write(tmp_path / "day.pcap"), method="none")
    profile = site.mud_profile(CLIENT.address)
    (path := tmp_path / "profile.json").write_text(json.dumps(profile))

    modules = [file.locate() for name in MODULES for file in files("pyang") if file.name == name]
    run(
        "yanglint",
        "--type=data",
        f"--path={modules[0].parent}",
        "-Fietf-access-control-list:*",
        *modules,
        path,
    )
    sent = profile["ietf-access-control-list:acls"]["acl"][0]["aces"]["ace"]
    assert sorted(entry["matches"]["ipv4"]["protocol"] for entry in sent) == [1, 6, 17, 17]
