"""Learning from labelled tables: preparation, estimators, evaluation and model files."""
