"""Keeps a sample of each stored format that has none yet: `python -m tests.stored.make`.

Run it when a format changes, and commit what it adds. A kept sample is never made again, since it stands for the
files that users have. Beside each is what the release that wrote it read back. All traffic is simulated.
"""

import gzip
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import polars as pl

from tests.learning.test_conformance import TINY
from tests.stored import contents
from tests.stored.contents import EXPECTED, KEPT, NEXT_DAY, ROWS
from tests.tables import episodes, traffic
from tests.traffic import ATTACKER, ROUTER, SERVER, host, outsider
from wardwatch.devices.device import Asset
from wardwatch.flows import schema
from wardwatch.flows.export import write_flows
from wardwatch.learning import model_file
from wardwatch.learning.dataset import make_dataset
from wardwatch.learning.detector import choosing
from wardwatch.learning.growing import Grower
from wardwatch.learning.methods import METHODS, make_estimator
from wardwatch.learning.training import Recipe, train
from wardwatch.simulate import attacks, payloads
from wardwatch.simulate.recording import MIDNIGHT, Recording
from wardwatch.site import learned
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site
from wardwatch.store.audit import acting_as
from wardwatch.store.database import FORMATS
from wardwatch.store.suppressions import Scope

HOUR, DAY = 3600, 86_400
PUMPS = [host(31), host(32), host(33)]
AUTHOR = "engineer"
MOST_TREES = 8  # in one forest, which keeps the files small


def ordinary(day):
    recording = Recording(day, MIDNIGHT + day * DAY)
    for number, pump in enumerate(PUMPS):
        recording.who_has(number, pump, ROUTER)
        session = payloads.mqtt_log_in(recording.connect(number + 1, pump, SERVER, 1883), f"pump{number}")
        for at in range(60, 14 * HOUR, 600):
            session.wait_until(at).send(payloads.mqtt_publish("status", b"%d" % at))
        for at in range(100, 14 * HOUR, HOUR):
            lookup = payloads.dns_exchange(at, "api.maker.example", 1, outsider(1).packed)
            recording.udp(at, pump, ROUTER, 53, *lookup)
            recording.connect(at + 1, pump, outsider(1), 443).send(bytes(600)).answer(b"thanks").close()
    return recording


def beacon(recording, pump, peer):
    for number in range(30):
        recording.connect(5 * HOUR + 60 * number, pump, peer, 443).send(bytes(100)).answer(b"ok").close()


def judge(site):
    review = Review(site)
    ids = {one.incident.kind: one.incident.id for one in review.incidents()}
    review.confirm(ids["scan"], AUTHOR, "Seen on the switch too.")
    review.undo(review.confirm(ids["beacon"], AUTHOR).number, AUTHOR)
    review.dismiss(ids["beacon"], "false-alarm", AUTHOR, "The maker's new update server.")
    review.suppress(Scope("brute-force", sources=(ATTACKER.address,)), "A planned test.", AUTHOR, days=30)
    review.comment(ids["spoofing"], "Asked the network team.", AUTHOR)
    review.edit_device(PUMPS[1].mac, Asset(location="Ward 4"), AUTHOR)
    contents.run("users", "add", "siem", "--no-password", "--site", site.folder)
    contents.run("users", "token", "siem", "--label", "export", "--site", site.folder)


@acting_as(AUTHOR, "command line")
def make_site(folder, scratch):
    """Its sensor and its author have fixed names, so that it tells nothing of the machine that made it."""
    (folder / "site").mkdir()
    (folder / "site/site.toml").write_text('[sensor]\nname = "ward-3"\n')
    site = Site(folder / "site")
    learn(site, ordinary(0).write(scratch / "day.pcap"))
    site.replace_assets({PUMPS[0].mac: Asset("Pump, bed 1", "Ward 3", "critical")})
    day = ordinary(1)
    attacks.port_scan(day, 2 * HOUR, ATTACKER, PUMPS[0], range(1, 200))
    attacks.ssh_guessing(day, 3 * HOUR, ATTACKER, SERVER)
    attacks.arp_poisoning(day, 4 * HOUR, ATTACKER, (PUMPS[2], ROUTER), 60)
    beacon(day, PUMPS[0], outsider(7 << 8))
    scan_site(site, day.write(scratch / "day.pcap"))
    judge(site)
    with closing(sqlite3.connect(site.folder / "store.db")) as store:
        store.execute("VACUUM")

    # One beacon has been judged a false alarm, and the other is new.
    day = ordinary(2)
    beacon(day, PUMPS[0], outsider(7 << 8))
    beacon(day, PUMPS[1], outsider(9 << 8))
    (folder / NEXT_DAY).write_bytes(gzip.compress(day.write(scratch / "day.pcap").read_bytes(), mtime=0))
    copy = contents.copy_of_site(folder, scratch)
    return {
        "made": time.time(),
        "store": contents.store_contents(copy),
        "learned": contents.learned_contents(copy),
    }


def small(method, **settings):
    names = make_estimator(method).get_params()
    tiny = {name: TINY[last] for name in names if (last := name.split("__")[-1]) in TINY}
    return Recipe(method, settings=tiny | settings)


def make_models(folder, _):
    plain, ordered = make_dataset(traffic(200)), make_dataset(episodes(800))
    normal = make_dataset(traffic(200, kinds=["normal"]))
    models = {method: train(plain, small(method)) for method in METHODS}
    models["default-screen"] = train(
        make_dataset(traffic(10_000).select("rate", "service", "label").with_columns(pl.col("rate").round())),
        small("default", memory=0),
    )
    assert models["default-screen"].scoring.screen
    models["default-normal-only"] = train(normal)
    models["default-context"] = train(ordered, small("default", memory=0))
    models["cnn-gru-windows"] = train(ordered, small("cnn-gru", window=4))
    # A network is a member only if it beats the trees, which on so small a table none does.
    choose = choosing.select
    with (
        patch.object(choosing, "_earns", return_value=True),
        patch.object(choosing, "select", lambda trials, attack: choose(trials[-1:], attack)),
        patch(f"{choosing.__package__}.networks.make_estimator", lambda name, _: small(name).estimator()),
    ):
        for network in ("dnn", "gru"):
            models[f"default-{network}"] = train(ordered, small("default", memory=0, networks=network))
    rows = pl.concat(
        [traffic(40, seed=1).drop("label"), episodes(40, seed=3).drop("label")], how="horizontal"
    )
    rows.write_parquet(folder / ROWS)
    for name, model in models.items():
        model.save(folder / f"{name}.model")
    return {name: contents.model_answers(folder / f"{name}.model") for name in models}


def make_flows(folder, scratch):
    recording = Recording()
    recording.connect(0, PUMPS[0], SERVER, 443).send(bytes(600)).answer(b"thanks").close()
    attacks.port_scan(recording, 10, ATTACKER, PUMPS[0], range(1, 61))
    for name in ("flows.parquet", "flows.csv"):
        write_flows(recording.write(scratch / "scan.pcap"), folder / name)


def wanted():
    """Each format of this release, by the name of the folder that keeps its sample."""
    return {
        f"store-{FORMATS[-1]}-baseline-{learned.VERSION}": make_site,
        f"model-{model_file.VERSION}": make_models,
        f"flows-{schema.VERSION}": make_flows,
    }


def few_trees(grower, columns, codes, settings, rounds, booster=Grower.booster, **rows):
    return booster(grower, columns, codes, settings, min(rounds, MOST_TREES), **rows)


@patch.object(Grower, "booster", few_trees)
def main():
    KEPT.mkdir(exist_ok=True)
    for name, make in wanted().items():
        if (KEPT / name).exists():
            continue
        with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
            (folder := Path(scratch, name)).mkdir()
            if expected := make(folder, Path(scratch)):
                (folder / EXPECTED).write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
            folder.rename(KEPT / name)
        print(f"Made {name}.")


if __name__ == "__main__":
    main()
