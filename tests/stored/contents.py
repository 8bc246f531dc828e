"""What stored files hold, read as a user would read it, in a form that JSON can keep."""

import json
import shutil
from pathlib import Path

import polars as pl
from typer.testing import CliRunner

from wardwatch.cli.app import app
from wardwatch.learning.model import load_model
from wardwatch.site.folder import Site
from wardwatch.store.totals import load_hourly_totals

KEPT = Path(__file__).with_name("kept")
EXPECTED, ROWS, NEXT_DAY = "expected.json.gz", "rows.parquet", "next-day.pcap.gz"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def printed(*arguments):
    return json.loads(run(*arguments))


def copy_of_site(kept, scratch):
    """Opening a site migrates it, so the kept one is never opened."""
    return shutil.copytree(kept / "site", scratch / "site")


def _rows(frame):
    return json.loads(frame.write_json())


def store_contents(folder):
    site, as_json = Site(folder, create=False), ("--site", folder, "--format", "json")
    listed = printed("incidents", "list", "--all", *as_json)["incidents"]
    with site.store.reading() as connection:
        totals = load_hourly_totals(connection, site.network).sort("hour", "device", "first")
    return {
        "incidents": {one["id"]: printed("incidents", "show", one["id"], *as_json) for one in listed},
        "decisions": {
            str(one["number"]): one for one in printed("incidents", "history", *as_json)["decisions"]
        },
        "devices": {one["id"]: one for one in printed("devices", *as_json)["devices"]},
        "assets": {key: vars(asset) for key, asset in site.assets().items()},
        "accounts": printed("users", "list", *as_json),
        "tokens": printed("users", "tokens", *as_json),
        "audit": printed("audit", *as_json),
        "hourly_totals": _rows(totals),
    }


def learned_contents(folder):
    learned = Site(folder, create=False).learned()
    history, model = learned.history, load_model(learned.model_path)
    return {
        "devices": [device.id for device in history.devices],
        "hours": len(history.hours),
        "packets": history.hours["packets"].sum(),
        "flows": len(history.flows),
        "threshold": learned.baseline.threshold(0.02),
        "scores": model.predict(history.flows)["score"].to_list(),
    }


def baseline_alarms(folder, capture):
    found = printed("scan", capture, "--site", folder, "--format", "json")["incidents"]
    alarms = [one for one in found if one["detector"] == "baseline"]
    return sorted([one["kind"], one["sources"], one["targets"]] for one in alarms)


def model_answers(path):
    model = load_model(path)
    assert model.estimator.classes_.tolist() == list(range(len(model.card.classes)))
    return model.predict(pl.read_parquet(path.with_name(ROWS))).to_dict(as_series=False)
