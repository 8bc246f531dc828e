"""Tables, as people really save them, to frames."""

from wardwatch.readers.tables import read_batches, read_table

__all__ = ["read_batches", "read_table"]
