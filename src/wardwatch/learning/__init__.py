"""Learning from labelled tables: preparation, estimators, evaluation and model files."""

import os

# OpenMP's threads spin for milliseconds while they wait. On a busy machine that slows LightGBM many times over.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
