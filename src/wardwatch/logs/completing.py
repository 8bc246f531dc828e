"""Works out for a log's flows what the meter would have known: who the client is, and how far the connection got.

Detectors get an estimate where the log is silent. It stands in columns of its own, and is never shown as a fact.
"""

import numpy as np
import polars as pl

from wardwatch.capture.packets import ACK, ARP, FIN, NO_MAC, PSH, RST, SYN, TCP, is_to_group
from wardwatch.flows.direction import IS_SERVICE_PORT, is_reply
from wardwatch.flows.state import State
from wardwatch.kernels import Table, kernel, record
from wardwatch.logs.harvest import optional
from wardwatch.logs.pairing import turned
from wardwatch.logs.tables import table_of

_OPENING = record(
    dst_high="i8",
    dst_low="i8",
    dst_mac="i8",
    src_port="u2",
    dst_port="u2",
    protocol="u2",
    flags="u1",
    has_ports="?",
)
_GIVEN = ("packets", "bytes", "ip_bytes", "payload_bytes", "tcp_flags", "signs", "mac", "ttl", "ttl_max")
_ETHERNET, _SHORTEST_FRAME, _IPV6_EXTRA = 14, 60, 20
_TCP_HEADERS, _SYN_HEADERS, _BARE_TCP_HEADERS, _DATAGRAM_HEADERS = 52, 64, 40, 28  # with IPv4's
_MOST_RETRIES = 7  # of a SYN
_SERVICE_PORTS = pl.Series(IS_SERVICE_PORT)
_IS_TCP = (pl.col("protocol") == TCP) & pl.col("has_ports")
_SIDES = ("src", "dst")


def completed(flows: pl.DataFrame) -> pl.DataFrame:
    """Adds `to_group`, `likely_state`, and for each side `likely_packets`, `_bytes`, `_payload` and `_flags`."""
    wanted = [f"{side}_{name}" for side in _SIDES for name in _GIVEN] + [
        "end",
        "packets",
        "bytes",
        "state",
        "app",
    ]
    flows = flows.with_columns(
        *(optional(flows, name) for name in wanted),
        *(optional(flows, name, pl.Boolean) for name in ("one_way", "opened")),
    ).with_columns(
        pl.coalesce(f"{side}_tcp_flags", f"{side}_signs").cast(pl.UInt8).alias(f"{side}_signs")
        for side in _SIDES
    )
    rows = _with_client_first(flows).lazy()
    rows = rows.with_columns(_packets(side).alias(f"{side}_likely_packets") for side in _SIDES)
    rows = rows.with_columns(_bytes(side).alias(f"{side}_likely_bytes") for side in _SIDES)
    rows = rows.with_columns(_payload(side).alias(f"{side}_likely_payload") for side in _SIDES)
    rows = rows.with_columns(_flags()).with_columns(
        likely_state=pl.coalesce("state", _state()).cast(pl.UInt8)
    )
    evident = pl.when(_IS_TCP).then(pl.col("src_signs").is_not_null()).otherwise(True)
    return rows.with_columns(state=pl.coalesce("state", pl.when(evident).then("likely_state"))).collect(
        engine="in-memory"
    )


def _has(flags: pl.Expr, bits: int) -> pl.Expr:
    return (flags & bits) != 0


def _with_client_first(flows: pl.DataFrame) -> pl.DataFrame:
    """By the meter's rule, given the flags that the first packet most likely had."""
    own, other = pl.col("src_signs"), pl.col("dst_signs").fill_null(0)
    to_service = pl.lit(_SERVICE_PORTS).gather(pl.col("dst_port"))
    answers_a_syn = ((other & (SYN | ACK)) == SYN) | ((own == SYN | ACK) & (other == 0) & ~to_service)
    first_flags = (
        pl.when(pl.col("opened"))
        .then(SYN)
        .when(own.is_null())
        .then(ACK)
        .when(_has(own, ACK) & answers_a_syn)
        .then(SYN | ACK)
        .when((own & (SYN | ACK)) == SYN | ACK)
        .then(pl.when("one_way").then(ACK).otherwise(SYN))
        .otherwise(own)
    )
    ends = ("dst_high", "dst_low", "src_port", "dst_port", "protocol", "has_ports")
    openings = table_of(flows.select(*ends, pl.col("dst_mac").fill_null(NO_MAC), flags=first_flags), _OPENING)
    to_group, replies = np.empty((2, flows.height), np.bool_)
    _judge(openings, to_group, replies)
    # Our own flows have been through this, and a row of nothing but replies has its client first already.
    settled = pl.col("state").is_not_null() | (
        pl.col("src_packets").eq_missing(0) & (pl.col("dst_packets") > 0)
    )
    backwards = flows.select(pl.lit(pl.Series(replies)) & ~settled.fill_null(False)).to_series()
    flows = flows.with_columns(to_group=to_group)
    return turned(flows, backwards) if backwards.any() else flows


@kernel
def _judge(openings: Table, to_group: Table, replies: Table) -> None:
    for row in range(len(openings)):
        to_group[row], replies[row] = is_to_group(openings[row]), is_reply(openings[row])


def _packets(side: str) -> pl.Expr:
    given, signs, payload = (pl.col(f"{side}_{name}") for name in ("packets", "signs", "payload_bytes"))
    half = (pl.col("packets") + (side == "src")) // 2
    spoke = (signs > 0).fill_null(False)
    if side == "src":
        spoke |= pl.col("dst_packets").fill_null(0) == 0
    return pl.max_horizontal(pl.coalesce(given, half, (payload + 999) // 1000), spoke).cast(pl.Int64)


def _headers(of_tcp: int) -> pl.Expr:
    return pl.when(_IS_TCP).then(of_tcp).otherwise(_DATAGRAM_HEADERS) + _IPV6_EXTRA * (
        pl.col("src_high") != 0
    )


def _bytes(side: str) -> pl.Expr:
    packets = pl.col(f"{side}_likely_packets")
    share = pl.col("bytes") * (packets / (pl.col("src_likely_packets") + pl.col("dst_likely_packets")))
    ip_bytes = pl.col(f"{side}_ip_bytes").fill_null(
        pl.col(f"{side}_payload_bytes").fill_null(0) + packets * _headers(_TCP_HEADERS)
    )
    return pl.coalesce(f"{side}_bytes", share.cast(pl.Int64, strict=False), ip_bytes + packets * _ETHERNET)


def _payload(side: str) -> pl.Expr:
    packets, signs = pl.col(f"{side}_likely_packets"), pl.col(f"{side}_signs")
    ip_bytes = pl.col(f"{side}_likely_bytes") - packets * _ETHERNET
    may_be_padding = pl.col(f"{side}_ip_bytes").is_null() & (
        pl.col(f"{side}_likely_bytes") == packets * _SHORTEST_FRAME
    )
    pushed = _has(pl.col(f"{side}_tcp_flags"), PSH)
    empty = (
        pl.when(_IS_TCP)
        .then((ip_bytes <= packets * _headers(_SYN_HEADERS)) & ~_has(signs, PSH).fill_null(False))
        .otherwise(may_be_padding | (pl.col("protocol") == ARP))
    )
    # The SYN has more options than later segments.
    beyond_headers = ip_bytes - packets * _headers(_TCP_HEADERS) - _IS_TCP * (_SYN_HEADERS - _TCP_HEADERS)
    estimate = (
        pl.when(empty)
        .then(0)
        .otherwise(pl.max_horizontal(beyond_headers, pushed, _IS_TCP & (packets > 0), 0))
    )
    return pl.coalesce(f"{side}_payload_bytes", estimate).cast(pl.Int64)


def _flags() -> list[pl.Expr]:
    """Where a log has no flags, a few empty packets that get at most a reset are taken for an attempt."""
    sent, returned, opened = pl.col("src_likely_packets"), pl.col("dst_likely_packets"), pl.col("opened")
    empty = (pl.col("src_likely_payload") == 0) & (pl.col("dst_likely_payload") == 0)
    reset_size = pl.col("dst_ip_bytes") <= returned * _headers(_BARE_TCP_HEADERS)
    longer_request = pl.col("src_ip_bytes") > sent * (_headers(_BARE_TCP_HEADERS) + 1)
    refused = (
        (returned <= sent)
        & (sent <= 3)
        & (reset_size & longer_request).fill_null(opened & (sent == returned))
    )
    attempt = (
        empty
        & (sent > 0)
        & opened.fill_null(sent <= _MOST_RETRIES)
        & ((returned == 0) | refused.fill_null(False))
    )
    guesses = {
        "src": pl.when(attempt).then(SYN).when(sent > 0).then(ACK | PSH),
        "dst": pl.when(returned > 0).then(pl.when(attempt).then(RST | ACK).otherwise(ACK | PSH)),
    }
    return [
        pl.when(_IS_TCP)
        .then(pl.coalesce(f"{side}_signs", guess))
        .fill_null(0)
        .cast(pl.UInt8)
        .alias(f"{side}_likely_flags")
        for side, guess in guesses.items()
    ]


def _state() -> pl.Expr:
    """As `tcp.state_of`, but from all the flags that each side ever sent."""
    own, other = pl.col("src_likely_flags"), pl.col("dst_likely_flags")
    refusal = (other & (SYN | RST | PSH | FIN)) == RST

    def conversed(flags: pl.Expr) -> pl.Expr:
        return _has(flags, ACK) & (~_has(flags, SYN | RST) | _has(flags, PSH | FIN))

    established = conversed(own) | conversed(other) | (((own & (SYN | ACK)) == SYN | ACK) & ~refusal)
    established |= _has(own, ACK) & _has(other, ACK) & ~_has(own | other, SYN)
    return (
        pl.when(~_IS_TCP)
        .then(
            pl.when(pl.col("dst_likely_packets") > 0)
            .then(State.ANSWERED.value)
            .otherwise(State.UNANSWERED.value)
        )
        .when(established & _has(own & other, FIN))
        .then(State.CLOSED.value)
        .when(established)
        .then(pl.when(_has(own | other, RST)).then(State.RESET.value).otherwise(State.ESTABLISHED.value))
        .when(_has(other, SYN))
        .then(State.HALF_OPEN.value)
        .when(_has(other, RST))
        .then(State.REFUSED.value)
        .otherwise(State.UNANSWERED.value)
    )
