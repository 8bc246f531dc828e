"""Scores the stepping-stone detector on a folder from tests/recording/ssh_chains.py, and prints Markdown tables."""

import argparse
import json
import math
from pathlib import Path

import polars as pl

from wardwatch.capture.timeline import Timeline
from wardwatch.detectors.stepping_stone import SteppingStone
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.meter import BATCH_ROWS, Meter
from wardwatch.flows.traffic import observe
from wardwatch.incidents.incident import ALARM
from wardwatch.settings import Settings

VIEWS = {"client": "first link, at the client", "server": "first link, at the server", "both": "both links"}
SETTINGS = {
    "removed": Settings(),
    "kept": Settings.model_validate({"thresholds": {"stepping_stone": {"outlier_fence": math.inf}}}),
}
_FLOWS = 1024
_DELAY_BREAKS_MS = (2, 3, 4, 6, 10, 20, 40)


def estimated_hops(capture: Path) -> dict[str, int]:
    """With each treatment of outliers; 1 where there is no alarm."""
    detectors = {name: SteppingStone(settings) for name, settings in SETTINGS.items()}
    meter = Meter(activity=False, closed=False, capacity=_FLOWS)
    for traffic in observe(Timeline([capture]), meter, Inspector(_FLOWS, BATCH_ROWS)):
        for detector in detectors.values():
            detector.advance(traffic)
    return {
        name: max(
            (f.evidence["hops_at_least"] for f in detector.findings() if f.severity >= ALARM), default=1
        )
        for name, detector in detectors.items()
    }


def score(folder: Path) -> pl.DataFrame:
    rows = []
    for path in sorted(folder.glob("*.json")):
        session = json.loads(path.read_text())
        truth = {"seed": session["seed"], "style": session["style"], "hops": len(session["links"])}
        truth["added_ms"] = 1000.0 * sum(link["round_trip"] for link in session["links"][1:])
        for view, place in VIEWS.items():
            for outliers, hops in estimated_hops(folder / f"{path.stem}-{view}.pcap").items():
                rows.append(truth | {"sensor": place, "outliers": outliers, "estimate": hops})
    return pl.DataFrame(rows)


def share(condition: pl.Expr, among: pl.Expr) -> pl.Expr:
    return pl.format("{} of {}", (condition & among).sum(), among.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scores = score(parser.parse_args().folder)
    flagged, chain, everyone = pl.col("estimate") > 1, pl.col("hops") > 1, pl.col("hops") > 0
    overall = scores.group_by("sensor", "outliers", maintain_order=True).agg(
        chains_flagged=share(flagged, chain),
        direct_flagged=share(flagged, ~chain),
        typed_chains_counted_exactly=share(pl.col("estimate") == pl.col("hops"), pl.col("style") == "typed"),
        counted_too_long=share(pl.col("estimate") > pl.col("hops"), chain),
    )
    usual = scores.filter(outliers="removed")
    bands = (pl.when(pl.col("added_ms") <= most).then(pl.lit(f"up to {most}")) for most in _DELAY_BREAKS_MS)
    by_delay = usual.filter(chain).sort("added_ms").with_columns(added_ms=pl.coalesce(*bands, pl.lit("more")))
    tables = [overall]
    for rows, column in ((usual.sort("style"), "style"), (by_delay, "added_ms")):
        counts = rows.group_by(column, "sensor", maintain_order=True).agg(flagged=share(flagged, everyone))
        tables.append(counts.pivot("sensor", index=column))
    tables.append(
        usual.filter(flagged != chain)
        .group_by("seed", "style", maintain_order=True)
        .agg(wrong_views=pl.len())
    )
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_width_chars=200,
    ):
        print(*tables, sep="\n\n")


if __name__ == "__main__":
    main()
