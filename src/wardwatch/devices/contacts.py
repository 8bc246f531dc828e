"""Activity from each device's own side: with whom it spoke, on which service, and how much."""

import polars as pl

from wardwatch.addresses import within
from wardwatch.capture.packets import ARP, SCTP, TCP, UDP
from wardwatch.flows.direction import FIRST_EPHEMERAL_PORT, IS_SERVICE_PORT
from wardwatch.flows.schema import PROTOCOL_NAMES
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings

HIGH_PORTS = 0xFFFF  # stands for all the ports that programs pick at random
VOLUMES = ("sent", "received", "packets", "flows")
_PORTED = (TCP, UDP, SCTP)
_SERVICE_PORTS = pl.Series(IS_SERVICE_PORT)


def service_of(protocol: pl.Expr, port: pl.Expr) -> pl.Expr:
    """The protocol and the server's port as one number."""
    fixed = (port < FIRST_EPHEMERAL_PORT) | pl.lit(_SERVICE_PORTS).gather(port)
    port = pl.when(~protocol.is_in(_PORTED)).then(0).when(fixed).then(port).otherwise(HIGH_PORTS)
    return protocol.cast(pl.Int32) * 65536 + port.cast(pl.Int32)


def service_text(service: int) -> str:
    protocol, port = divmod(service, 65536)
    if protocol not in _PORTED:
        return PROTOCOL_NAMES[protocol]
    return f"{PROTOCOL_NAMES[protocol]}/{'high' if port == HIGH_PORTS else port}"


def contacts(traffic: Traffic, settings: Settings) -> pl.LazyFrame:
    """Up to two rows for each row of activity, one for each end that may be a device.

    `outgoing` says whether this end is the client. The forged sources of a flood are left out.
    """
    rows = (
        traffic.activity.lazy()
        .filter(pl.col("protocol") != ARP, ~pl.col("in_crowd"))
        .with_columns(
            service=service_of(pl.col("protocol"), pl.col("dst_port")),
            src_inside=within(pl.col("src"), settings.inside),
            dst_inside=within(pl.col("dst"), settings.inside),
        )
        .collect(engine="in-memory")
        .lazy()
    )

    def seen_from(own: str, other: str) -> pl.LazyFrame:
        possible = pl.col(f"{own}_inside") | ~pl.col(f"{other}_inside")  # a network may use public addresses
        return rows.filter(possible, pl.col("src_spoke") if own == "src" else ~pl.col("to_group")).select(
            *("tick", "first", "last", "service", "to_group", "state"),
            address=own,
            mac=f"{own}_mac",
            peer=other,
            peer_mac=f"{other}_mac",
            outgoing=pl.lit(own == "src"),
            sent=f"{own}_bytes",
            received=f"{other}_bytes",
            packets=pl.col("src_packets") + pl.col("dst_packets"),
            flows="is_new",
        )

    return pl.concat([seen_from("src", "dst"), seen_from("dst", "src")])


def outside_names(traffic: Traffic, settings: Settings) -> pl.LazyFrame:
    """The `host_name` by which each `peer` was looked up. Names inside the network are often people's own."""
    names = traffic.messages(Kind.PEER_NAME).select("first", "last", peer="address", host_name="text")
    return names.filter(~within(pl.col("peer"), settings.inside))
