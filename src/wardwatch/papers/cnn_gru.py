"""CNN-GRU and its five baselines on NSL-KDD, with two classes and with five."""

from functools import partial

from wardwatch.learning.report import Plot
from wardwatch.papers.protocols import Protocol
from wardwatch.papers.sources import NSL_KDD
from wardwatch.papers.tables import (
    BY_CLASS,
    CLASSIFICATION,
    Line,
    Results,
    Tables,
    claimed,
    confusion,
    curves,
)
from wardwatch.papers.trials import Trial

TITLE = "CNN-GRU: a hybrid network for smart healthcare"
SOURCES = (NSL_KDD,)

FIVE_CLASS_ROWS = 30_000
# Table 2.
CLAIMS = {
    "rnn": claimed(CLASSIFICATION, 0.933, 0.901, 0.894, 0.910),
    "cnn": claimed(CLASSIFICATION, 0.943, 0.921, 0.914, 0.917),
    "gru": claimed(CLASSIFICATION, 0.928, 0.913, 0.906, 0.909),
    "lstm": claimed(CLASSIFICATION, 0.930, 0.924, 0.920, 0.905),
    "cnn-lstm": claimed(CLASSIFICATION, 0.962, 0.948, 0.941, 0.944),
    "cnn-gru": claimed(CLASSIFICATION, 0.982, 0.981, 0.960, 0.968),
}


def reproduce(tables: Tables) -> Results:
    binary = [Line(method, Trial(method), claims) for method, claims in CLAIMS.items()]
    by_class = [Line(method, Trial(method, sample=FIVE_CLASS_ROWS, multiclass=True)) for method in CLAIMS]
    sections = [
        tables.headline(Trial("cnn-gru"), CLASSIFICATION, CLAIMS["cnn-gru"]),
        tables.compared("six models", CLASSIFICATION, binary),
        tables.compared("every class", BY_CLASS, by_class),
    ]
    losses = {
        line.name: dict(enumerate(tables.run(line.trial, Protocol.paper)["validation_losses"], 1))
        for line in binary
    }
    plots: dict[str, Plot] = {
        "Accuracy": tables.accuracy_plot(binary),
        "Training": partial(curves, lines=losses, x_name="Epoch", y_name="Validation Brier score"),
        "Strict: cnn-gru's confusion": partial(
            confusion, figures=tables.run(by_class[-1].trial, Protocol.strict)
        ),
    }
    return Results(sections, plots)
