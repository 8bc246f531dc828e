"""The site's model: trained through `learning` on its ordinary flows and on simulated attacks, and then on verdicts."""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from wardwatch.baseline.hours import HOUR_TICKS
from wardwatch.baseline.roster import Roster
from wardwatch.baseline.unlike import Unlike, coarse
from wardwatch.flows.export import write_flows
from wardwatch.flows.fitting import lacking_columns
from wardwatch.learning.methods import DEFAULT_METHOD
from wardwatch.learning.model import Model, load_model
from wardwatch.learning.scoring import approximate_rate
from wardwatch.settings import Settings
from wardwatch.simulate import fitted
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording
from wardwatch.site.ordinary_flows import ends_of, features_of

FEWEST_FLOWS = 20
FLAGGED_SHARE = 0.01  # of ordinary flows. It takes several flagged flows in one hour to alarm
TIME_BUDGET_SECONDS = 60
_EXAMPLES_OF_EACH_ATTACK, _HELD_OUT_ONE_IN, _FEWEST_BLOCKS = 12, 4, 16
# These tell a simulated packet from a real one, or one link from another, and not an attack from ordinary work.
_LEFT_OUT = [
    f"{end}_{name}" for end in ("src", "dst") for name in ("window", "bytes", "load", "ttl_min", "ttl_max")
]
NORMAL = "normal"


def train_site_model(
    flows: pl.DataFrame, roster: Roster, settings: Settings, method: str
) -> tuple[Model, pl.DataFrame]:
    """The model, and the hours in which it flags ordinary flows that were held out from it."""
    from wardwatch.learning.dataset import Choices, make_dataset
    from wardwatch.learning.training import Recipe, train

    ticks = ends_of(flows)["tick"].to_numpy()
    block = int(np.clip(np.ptp(ticks) // _FEWEST_BLOCKS, 1, HOUR_TICKS))
    held_out = np.unique(ticks // block, return_inverse=True)[1] % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 1
    ordinary = features_of(flows.filter(~held_out)).with_columns(label=pl.lit(NORMAL))
    table = coarse(pl.concat([ordinary, _simulated_attacks(ordinary)]))
    budget = TIME_BUDGET_SECONDS if method == DEFAULT_METHOD else None
    recipe = Recipe(method, false_alarm_rate=FLAGGED_SHARE, time_budget=budget)
    with approximate_rate():
        model = train(
            make_dataset(
                table,
                Choices(label="label", normal=NORMAL, drop=sorted({*_LEFT_OUT, *lacking_columns(ordinary)})),
            ),
            recipe,
        )
    unlike, unseen = Unlike(model, roster, settings), flows.filter(held_out)
    unlike.add(ends_of(unseen), features_of(unseen))
    # Blocks shorter than an hour show only a part of what an hour brings.
    return model, unlike.rows().with_columns(
        pl.col("evidence") * (_HELD_OUT_ONE_IN if block < HOUR_TICKS else 1)
    )


def _simulated_attacks(ordinary: pl.DataFrame) -> pl.DataFrame:
    """Each is set at the time and the source of one of the ordinary flows. They exist only in a temporary file."""
    sources = ordinary.select(
        "src_addr", pl.col("end").dt.epoch("s"), ttl=pl.col("src_ttl_max").fill_null(64)
    )
    moments = sources.filter(~pl.col("src_addr").str.contains(":"), pl.col("src_addr") != "0.0.0.0").rows()
    moments = moments or [("192.0.2.1", second, 64) for second in ordinary["end"].dt.epoch("s")]
    attacks = []
    with tempfile.TemporaryDirectory() as folder:
        for seed, (label, builders) in enumerate(fitted.ATTACKS.items()):
            recording = Recording(seed, start=0)
            for build in builders * _EXAMPLES_OF_EACH_ATTACK:
                address, second, ttl = recording.random.choice(moments)
                build(fitted.Stage(recording, second, Host(address, "02:00:00:00:00:02", ttl)))
            write_flows(
                recording.write(Path(folder, "attacks.pcap"), snap_length=64), Path(folder, "flows.parquet")
            )
            attacks.append(pl.read_parquet(Path(folder, "flows.parquet")).with_columns(label=pl.lit(label)))
    return pl.concat(attacks)


def with_verdicts(path: Path, judged: Sequence[tuple[str, str, pl.DataFrame]]) -> Model:
    """The model updated from each judged incident's id, kind (or NORMAL for a false alarm) and flows.

    The update starts from the learned model each time, so that undoing a verdict undoes its effect.
    """
    model = load_model(path)
    if not judged:
        return model
    digest = hashlib.sha256(repr(sorted(verdict[:2] for verdict in judged)).encode()).hexdigest()[:12]
    updated = path.with_suffix(f".{digest}{path.suffix}")
    if updated.exists():
        return load_model(updated)
    estimator, classes = model.estimator, model.card.classes
    if hasattr(estimator, "partial_fit"):
        flows = coarse(pl.concat([flows for *_, flows in judged])).select(list(estimator.feature_names_in_))
        codes = [
            classes.index(kind) if kind in classes else 1
            for _, kind, rows in judged
            for _ in range(rows.height)
        ]
        estimator.partial_fit(flows, np.array(codes))
        model = Model(model.card, getattr(estimator, "cascade_", model.scoring), lambda: estimator)
    for outdated in path.parent.glob(f"{path.stem}.*{path.suffix}"):
        outdated.unlink(missing_ok=True)
    model.save(updated)
    updated.chmod(0o600)
    return model
