"""How packet sampling changes what the default detector finds in labelled captures.

Each capture is cut at the time when 70% of its flows have ended. Detectors learn from the earlier flows of all
captures and are tested on the later ones. A flow is an attack if it has the address that ATTACKS.tsv lists.

python benchmarks/packet_sampling.py DATA_DIR
"""

import sys
import tempfile
from pathlib import Path

import polars as pl

from wardwatch.cli.flows import flows
from wardwatch.learning.dataset import make_dataset
from wardwatch.learning.training import Recipe, train
from wardwatch.readers import read_table

RATES = (1, 10, 100)
TRAINING_SHARE = 0.7
FEWEST_FLOWS = 50  # a shorter attack cannot be both learned and tested
RECIPE = Recipe(false_alarm_rate=0.01, settings={"max_rows": 15_000})


def labelled_flows(capture, attack, rate, folder):
    labels = folder / "labels.csv" if attack else None
    if labels:
        labels.write_text(f"address,label\n{attack['address']},{attack['kind']}\n")
    flows([capture], output=folder / "flows.parquet", labels=labels, sample=rate)
    table = read_table(folder / "flows.parquet")
    return table.with_columns(
        capture=pl.lit(capture.name), label=pl.col("label") if attack else pl.lit("normal")
    )


def tables(data, folder):
    """For each rate, all captures' flows, with the column `tested`."""
    captures = {data / row["file"]: row for row in read_table(data / "ATTACKS.tsv").iter_rows(named=True)}
    captures |= dict.fromkeys(sorted((data / "captures/benign").glob("*.pcap.gz")))
    parts = {rate: [] for rate in RATES}
    for capture, attack in captures.items():
        whole = labelled_flows(capture, attack, 1, folder)
        if attack and (whole["label"] != "normal").sum() < FEWEST_FLOWS:
            continue
        cut = whole["end"].sort()[int(TRAINING_SHARE * whole.height)]
        for rate in RATES:
            table = whole if rate == 1 else labelled_flows(capture, attack, rate, folder)
            parts[rate].append(table.with_columns(tested=pl.col("end") > cut))
    return {rate: pl.concat(found, how="diagonal").sort("end") for rate, found in parts.items()}


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        by_rate = tables(Path(data), Path(folder))
    models = {
        rate: train(make_dataset(table.filter(~pl.col("tested")).drop("tested", "capture")), RECIPE)
        for rate, table in by_rate.items()
    }
    for rate, table in by_rate.items():
        tested = table.filter("tested")
        for trained_at in dict.fromkeys((1, rate)):
            answers = tested.with_columns(models[trained_at].predict(tested)["attack"])
            attacks, normal = answers.filter(pl.col("label") != "normal"), answers.filter(label="normal")
            shares = attacks.group_by("capture").agg(pl.mean("attack"))["attack"]
            print(
                f"1:{rate}, trained at 1:{trained_at}: {attacks.height} attack flows of {len(shares)} attacks, "
                f"{(shares > 0).sum()} attacks found, mean share of an attack's flows flagged {shares.mean():.3f}, "
                f"false positives {normal['attack'].mean():.4f} of {normal.height}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
