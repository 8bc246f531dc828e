"""How surprising a relation's hour is, sign by sign.

A sign's weight is the logarithm of how rarely an untroubled device shows it in an hour, so weights add up.
"""

import math

import polars as pl

from wardwatch.baseline.habits import SERVICE, USUAL, Habits
from wardwatch.capture.packets import ICMP, ICMPV6, TCP, UDP
from wardwatch.devices.contacts import HIGH_PORTS

SIGNS = ("new_peer", "new_service", "channel", "volume", "rate", "unlike")

# Two of these alarm at the default budget, and one alone does not.
NEW_PEER, NEW_SERVICE, CHANNEL = 3.6, 4.0, 4.0
FAINT = 1.0  # for what every device does now and then, and for a knock that it did not answer
STRONGEST = 12.0

# Below these amounts, in five minutes or an hour, nothing stands out. Above, a sign starts at three times the most.
_FLOORS = {"sent": 200_000, "packets": 500, "flows": 20, "publishes": 100}
_LEAST_RATIO = 3
_IGMP = 2
_HOUSEKEEPING_FLOORS = _FLOORS | {"sent": 10_000, "packets": 30}  # look-ups and pings carry next to nothing
LOOK_UPS = [UDP * 65536 + port for port in (53, 67, 68, 123, 137, 138, 546, 547, 1900, 3702, 5353, 5355)]
_PINGS = [ICMP * 65536, ICMPV6 * 65536]
_IS_HOUSEKEEPING = pl.col("service").is_in([*LOOK_UPS, *_PINGS, _IGMP * 65536])
_IS_HOUSEKEEPING |= pl.col("service").is_in([TCP * 65536 + 53, UDP * 65536 + HIGH_PORTS]) & pl.col("inside")
_OWN_HOUSEKEEPING = pl.col("service").is_in([UDP * 65536 + 53, UDP * 65536 + 123, *_PINGS]) & pl.col(
    "outgoing"
)
_CHANNEL_SLOTS, _BEACON_SLOTS, _BEACON_FLOWS, _CHANNEL_WITHIN_HOURS = 6, 2, 20, 24
_KEPT = [
    *("device", "address", "peer", "peer_device", "party", "domain", "inside", "service", "outgoing"),
    *("hour", "first", "last", "slots", "replies"),
    *(name.removeprefix("usual_") for name in USUAL),
    *USUAL,
]


def with_signs(rows: pl.DataFrame, habits: Habits) -> pl.DataFrame:
    """Adds the signs that one hour can show, and what is usual, to hours with their parties."""
    seen = pl.lit(True)
    joined = (
        rows.lazy()
        .join(habits.services.lazy(), on=SERVICE, how="left")
        .join(habits.devices.lazy(), on="device", suffix="_overall")
        .join(habits.parties.lazy().with_columns(known_party=seen), on=("device", "party"), how="left")
        .join(habits.domains.lazy().with_columns(known_domain=seen), on=("device", "domain"), how="left")
    )
    is_new_service = pl.col("rotates").is_null()
    is_new_peer = pl.col("known_party").is_null() & (pl.col("inside") | pl.col("known_domain").is_null())
    faint = pl.col("to_group") | _IS_HOUSEKEEPING | (~pl.col("outgoing") & (pl.col("replies") == 0))
    # Another address of a service whose addresses rotate, used as the others are.
    as_usual = pl.col("slots").bitwise_count_ones() <= 2 * pl.col("usual_slots")
    as_usual &= pl.col("peak_flows") <= _LEAST_RATIO * pl.col("usual_peak_flows").clip(1)
    rotation = (pl.col("rotates") & ~pl.col("inside") & pl.col("domain").is_null() & as_usual).fill_null(
        False
    )
    volume, rate = _excess("sent"), pl.max_horizontal(_excess("flows"), _excess("publishes"))
    datagram_rate = (
        pl.when(pl.col("service") // 65536 != TCP).then((_excess("packets") - volume).clip(0)).otherwise(0)
    )
    return (
        joined.with_columns(
            pl.col(name).fill_null(pl.col(f"{name}_overall") * ~_OWN_HOUSEKEEPING) for name in USUAL
        )
        .with_columns(
            new_peer=is_new_peer * pl.when(faint | rotation).then(FAINT).otherwise(NEW_PEER),
            new_service=is_new_service * pl.when(faint).then(FAINT).otherwise(NEW_SERVICE),
            volume=volume,
            rate=pl.max_horizontal(rate, datagram_rate),
            unlike=0.0,
        )
        .select(*_KEPT, *(sign for sign in SIGNS if sign != "channel"))
        .filter(pl.sum_horizontal("new_peer", "new_service", "volume", "rate") > 0)
        .collect(engine="in-memory")
    )


def with_channels(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the one sign that takes several hours to show: a device keeps up contact with a new peer.

    Regularity alone is no sign, since telemetry is regular.
    """
    pair = ("device", "party", "outgoing")
    calls = (pl.col("new_peer") >= NEW_PEER) & pl.col("outgoing")

    def lately(amount: pl.Expr) -> pl.Expr:
        return (calls * amount).cast(pl.Int64).rolling_sum_by("hour", f"{_CHANNEL_WITHIN_HOURS}i").over(pair)

    slots = lately(pl.col("slots").bitwise_count_ones())
    lasting = (slots >= _CHANNEL_SLOTS) | (
        (slots >= _BEACON_SLOTS) & (lately(pl.col("flows")) >= _BEACON_FLOWS)
    )
    several_minutes = pl.col("last").max().over(pair) - pl.col("first").min().over(pair) >= 300 * 10**9
    is_channel = calls & lasting & several_minutes & (lately(pl.col("replies")) > 0)
    return rows.sort("hour").with_columns(channel=is_channel * CHANNEL)


def with_scores(rows: pl.DataFrame, rarity: pl.DataFrame) -> pl.DataFrame:
    """Adds each row's `weight`, and the `score` of its device's hour: the strongest of each sign, added up.

    `rarity` holds, for a device, the most that a sign may weigh, given how often it showed it while it was learned.
    """
    hour = ("device", "hour")
    rows = rows.join(rarity, on="device", how="left", suffix="_rarity")
    rows = rows.with_columns(
        pl.min_horizontal(sign, f"{sign}_rarity") for sign in rarity.columns if sign != "device"
    )
    strangers = (
        pl.col("party")
        .filter(pl.col("new_peer") >= pl.when("outgoing").then(FAINT).otherwise(NEW_PEER))
        .n_unique()
        .over(hour)
        .clip(1)
    )
    score = pl.sum_horizontal(pl.col(sign).max().over(hour) for sign in SIGNS) + strangers.log()
    return rows.with_columns(weight=pl.sum_horizontal(SIGNS), score=score)


def threshold_for(budget: float, learned_scores: list[float], device_days: float) -> float:
    """The score that `budget` hours a day reach: by the weights' own meaning, or higher if learning showed more."""
    allowed = math.ceil(budget * device_days)
    highest = sorted(learned_scores, reverse=True)
    return max(
        math.log(24 / budget), highest[allowed] + 0.01 if allowed < len(highest) else 0, 2 * FAINT + 0.01
    )


def _excess(amount: str) -> pl.Expr:
    floor = pl.when(_OWN_HOUSEKEEPING).then(_HOUSEKEEPING_FLOORS[amount]).otherwise(_FLOORS[amount])
    ratios = (pl.col(name) / pl.max_horizontal(f"usual_{name}", floor) for name in (amount, f"peak_{amount}"))
    ratio = pl.max_horizontal(ratios)
    return pl.when(ratio >= _LEAST_RATIO).then((2.5 * ratio.log()).clip(upper_bound=STRONGEST)).otherwise(0.0)
