"""The command line: a thin face over the Python API. Commands import heavy libraries only when run."""
