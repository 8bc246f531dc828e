"""Finds the stretches in which a device sent nothing while the sensor heard others."""

import polars as pl

from wardwatch.baseline.hours import SLOTS_PER_HOUR


def active_slots(rows: pl.DataFrame) -> pl.DataFrame:
    """For each `device` and `hour`, the `slots` in which it sent something."""
    return (
        rows.filter(pl.col("sent") > 0)
        .group_by("device", "hour")
        .agg(pl.col("slots").bitwise_or(), pl.col("sent").sum(), pl.col("last").max())
    )


def heard_slots(active: pl.DataFrame) -> pl.DataFrame:
    """One row for each `device` and `slot` in which it was heard."""
    bits = pl.DataFrame({"place": range(SLOTS_PER_HOUR), "bit": [1 << n for n in range(SLOTS_PER_HOUR)]})
    heard = active.join(bits, how="cross").filter((pl.col("slots") & pl.col("bit")) != 0)
    return heard.select("device", slot=pl.col("hour") * SLOTS_PER_HOUR + pl.col("place"))


def silences(active: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each device's gaps, and the sensor's: the `slot` after which one starts, and its `length` in slots.

    A device's gap counts only the slots in which the sensor heard anyone, and may last to the end.
    """
    slots = (
        heard_slots(active)
        .with_columns(heard=pl.col("slot").rank("dense").cast(pl.Int64))
        .sort("device", "slot")
    )
    same_device = pl.col("device").shift(-1) == pl.col("device")
    following = pl.when(same_device).then(pl.col("heard").shift(-1)).otherwise(pl.col("heard").max() + 1)
    devices = slots.select("device", "slot", length=following - pl.col("heard") - 1)
    sensor = slots.select(pl.col("slot").unique().sort()).with_columns(
        length=pl.col("slot").shift(-1) - pl.col("slot") - 1
    )
    return devices.filter(pl.col("length") > 0), sensor.filter(pl.col("length") > 0)
