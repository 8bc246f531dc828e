"""The flow schema, which docs/flows.md describes. Change VERSION whenever a column's meaning changes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from wardwatch.capture.network import icmp_counterpart
from wardwatch.capture.packets import ARP, ICMP, ICMPV6, SCTP, TCP, UDP
from wardwatch.columns import fields_of
from wardwatch.flows.community_id import community_ids
from wardwatch.flows.state import FLAG_COUNTS, State
from wardwatch.flows.statistics import CLOSED_FLOW, CLOSED_SIDE
from wardwatch.flows.text import address_texts, mac_texts
from wardwatch.kernels import Table, record

VERSION = 1

_NAMED_PROTOCOLS = {ICMP: "icmp", 2: "igmp", TCP: "tcp", UDP: "udp", 47: "gre", 50: "esp", ICMPV6: "icmpv6"}
_NAMED_PROTOCOLS |= {89: "ospf", 103: "pim", 112: "vrrp", SCTP: "sctp", ARP: "arp"}
PROTOCOL_NAMES = [_NAMED_PROTOCOLS.get(number, f"ip-{number}") for number in range(ARP + 1)]
STATE_NAMES = [state.name.lower().replace("_", "-") for state in State]
_SIDE_COUNTS = ["packets", "bytes", "ip_bytes", "payload_bytes"]
_SIDE_FIGURES = [name for name in CLOSED_SIDE.names or () if CLOSED_SIDE[name].kind == "f"]

# A log's flow says which columns the log lacks, by a bit for each. Figures of packets' sizes and gaps share one bit.
LOGGED_FLOW = record(**{name: CLOSED_FLOW[name].str for name in CLOSED_FLOW.names or ()}, lacking="i8")
FIGURES_BIT = 1
_SIDE_DETAILS = ["ttl_min", "ttl_max", "tcp_flags", "retransmissions", "missing_bytes", "window"]
_MAY_LACK = ["duration", "mac_changed", "state", *FLAG_COUNTS]
_MAY_LACK += [f"{side}_{name}" for side in ("src", "dst") for name in _SIDE_COUNTS + _SIDE_DETAILS]
LACKING_BITS = {name: 2 << place for place, name in enumerate(_MAY_LACK)}
LACKING_BITS |= dict.fromkeys(("syn_ack_time", "rtt"), FIGURES_BIT)
LACKING_BITS |= {f"{side}_{name}": FIGURES_BIT for side in ("src", "dst") for name in _SIDE_FIGURES}


class ClosedFlows(NamedTuple):
    """Flows as the meter hands them over."""

    flows: Table
    sources: Table
    destinations: Table

    def take(self, rows: Table) -> "ClosedFlows":
        return ClosedFlows(
            *(np.take(table.view(f"V{table.itemsize}"), rows).view(table.dtype) for table in self)
        )

    @classmethod
    def empty(cls) -> "ClosedFlows":
        return cls(np.empty(0, CLOSED_FLOW), np.empty(0, CLOSED_SIDE), np.empty(0, CLOSED_SIDE))


def flow_frame(closed: ClosedFlows) -> pl.DataFrame:
    flows, fields = closed.flows, fields_of(closed.flows)
    for side, table in (("src", closed.sources), ("dst", closed.destinations)):
        fields |= {f"{side}_{name}": values for name, values in fields_of(table).items()}
    texts = {"community_id": community_ids(flows)}
    for side in ("src", "dst"):
        texts[f"{side}_addr"] = address_texts(fields[f"{side}_high"], fields[f"{side}_low"])
        texts[f"{side}_mac"] = mac_texts(fields[f"{side}_mac"])
    frame = pl.DataFrame(fields | texts).select(_COLUMNS)
    if "lacking" in fields:
        lacking, any_lacks = pl.lit(pl.Series(fields["lacking"])), np.bitwise_or.reduce(fields["lacking"])
        frame = frame.with_columns(
            pl.when(lacking & bit == 0).then(name) for name, bit in LACKING_BITS.items() if bit & any_lacks
        )
    return frame


def _only(condition: pl.Expr, *names: str) -> list[pl.Expr]:
    return [pl.when(condition).then(name) for name in names]


def _named(column: str, names: list[str]) -> pl.Expr:
    return pl.lit(pl.Series(column, names, pl.Enum(names))).gather(pl.col(column))


def _columns() -> list[pl.Expr]:
    protocol, has_ports = pl.col("protocol"), pl.col("has_ports")
    is_ip, is_tcp = protocol != ARP, (protocol == TCP) & has_ports
    is_icmp = ((protocol == ICMP) | (protocol == ICMPV6)) & has_ports
    paired = [
        (number << 8) + kind
        for number in (ICMP, ICMPV6)
        for kind in range(256)
        if icmp_counterpart(number, kind) >= 0
    ]
    columns = [
        pl.lit(VERSION, pl.UInt8).alias("flow_schema"),
        *_only(is_ip, "community_id"),
        pl.col("start", "end").cast(pl.Datetime("ns", "UTC")),
        pl.col("duration"),
        _named("protocol", PROTOCOL_NAMES),
        pl.col("src_addr", "dst_addr"),
        *_only(has_ports & is_ip & ~is_icmp, "src_port", "dst_port"),
        pl.when(is_icmp).then("src_port").alias("icmp_type"),
        pl.when(is_icmp & ~(protocol * 256 + pl.col("src_port")).is_in(paired))
        .then("dst_port")
        .alias("icmp_code"),
        pl.col("src_mac", "dst_mac"),
        pl.col("mac_changed"),
        *_only(pl.col("vlan") != 0, "vlan"),
        _named("state", STATE_NAMES),
        *_only(is_tcp, *FLAG_COUNTS),
        pl.col("syn_ack_time", "rtt").fill_nan(None),
    ]
    for side in ("src", "dst"):
        spoke = pl.col(f"{side}_packets") > 0
        columns += [
            pl.col(f"{side}_{name}" for name in _SIDE_COUNTS),
            pl.col(f"{side}_{name}" for name in _SIDE_FIGURES).fill_nan(None),
            *_only(spoke & is_ip, f"{side}_ttl_min", f"{side}_ttl_max"),
            *_only(is_tcp, f"{side}_tcp_flags", f"{side}_retransmissions", f"{side}_missing_bytes"),
            *_only(is_tcp & spoke, f"{side}_window"),
        ]
    return columns


_COLUMNS = _columns()
