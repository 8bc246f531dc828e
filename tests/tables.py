"""Small synthetic tables whose right answers are known by construction."""

import numpy as np
import polars as pl

KINDS = {  # typical size, rate and service
    "normal": (500, 10, ["hl7", "dicom"]),
    "flood": (60, 900, ["hl7"]),
    "scan": (40, 10, ["other"]),
}


def traffic(rows=600, seed=0, kinds=("normal", "normal", "flood", "scan")):
    """Independent rows. Floods are small and fast, and scans are small and go to another service."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(kinds, rows).tolist()
    size, rate = (np.array([KINDS[label][field] for label in labels]) for field in (0, 1))
    return pl.DataFrame(
        {
            "size": (size * rng.uniform(0.8, 1.2, rows)).round().astype(int),
            "rate": (rate * rng.uniform(0.8, 1.2, rows)).round(2),
            "ttl": rng.choice([63, 64], rows),
            "service": [str(rng.choice(KINDS[label][2])) for label in labels],
            "label": labels,
        }
    )


def exfiltration(rows=200, seed=0):
    """An attack that `traffic` lacks: like normal rows, but far larger and from further away."""
    normal = traffic(rows, seed, ["normal"])
    return normal.with_columns(
        size=pl.col("size") * 200, ttl=pl.col("ttl") - 40, label=pl.lit("exfiltration")
    )


def episodes(rows=2400, seed=0):
    """Two devices' rows in time order. An attack is a redirect and the device's next five rows, which look normal."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "timestamp": 1_700_000_000 + 5 * np.arange(rows),
            "src_ip": rng.choice(["10.0.0.1", "10.0.0.2"], rows),
            "delay": rng.uniform(1, 2, rows).round(3),
            "flag": rng.choice(["plain", "redirect"], rows, p=[0.97, 0.03]),
        }
    )
    redirected = (pl.col("flag") == "redirect").cast(pl.Int8).rolling_max(6, min_samples=1).over("src_ip")
    return frame.with_columns(
        label=pl.when(redirected == 1).then(pl.lit("spoofing")).otherwise(pl.lit("normal"))
    )
