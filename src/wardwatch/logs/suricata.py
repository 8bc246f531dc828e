"""Suricata's EVE JSON (docs.suricata.io, "Eve JSON Format"). Only the fields named here are ever read."""

from typing import ClassVar

import polars as pl

from wardwatch.capture.packets import TCP
from wardwatch.logs import notes
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import ALERT, MALFORMED, OTHER_RECORD, Harvest
from wardwatch.logs.values import apps, count, mac, port, protocols, times
from wardwatch.protocols import dns

_RECORD_TYPES = {"A": 1, "CNAME": 5, "NULL": 10, "MX": 15, "TXT": 16, "KEY": 25, "AAAA": 28, "SRV": 33}
_LONGEST_RULE_NAME = 200
_TEXTS = pl.List(pl.String)


def _object(*texts: str, **others: pl.DataType) -> pl.Struct:
    return pl.Struct(dict.fromkeys(texts, pl.String()) | others)


class Suricata(Format):
    nested: ClassVar = {
        "flow": _object("pkts_toserver", "pkts_toclient", "bytes_toserver", "bytes_toclient", "start", "end"),
        "netflow": _object("pkts", "bytes", "start", "end", "min_ttl", "max_ttl"),
        "tcp": _object("tcp_flags", "tcp_flags_ts", "tcp_flags_tc"),
        "ether": _object(src_macs=_TEXTS, dest_macs=_TEXTS),
        "alert": _object("signature_id", "signature", "category", "severity", "action"),
        "dns": _object(
            *("type", "rrname", "rrtype", "rdata"),
            queries=pl.List(_object("rrname", "rrtype")),
            answers=pl.List(_object("rdata")),
            grouped=_object(A=_TEXTS, AAAA=_TEXTS),
        ),
        "tls": _object("sni"),
        "wardwatch": _object("record_id"),
        "dhcp": _object("dhcp_type", "client_mac", "assigned_ip", "hostname", "vendor_class_identifier"),
    }
    spellings: ClassVar = {
        "src_addr": "src_ip",
        "dst_addr": "dest_ip",
        "dst_port": "dest_port",
        **dict.fromkeys(("timestamp", "event_type", "src_port", "proto", "app_proto", "vlan"), ""),
        **dict.fromkeys(("icmp_type", "icmp_code", *nested), ""),
    }
    needed = ("timestamp", "event_type")

    def __init__(self) -> None:
        self._has_two_way_flows = False

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        cells = harvest.keep(cells, pl.col("event_type").is_not_null(), MALFORMED)
        # Our own EVE output may lie beside Suricata's, and would feed on itself.
        cells = harvest.keep(cells, pl.col("wardwatch").struct["record_id"].is_null(), OTHER_RECORD)
        events = cells.partition_by("event_type", as_dict=True)
        self._has_two_way_flows |= ("flow",) in events
        for (event,), rows in events.items():
            if event == "flow":
                harvest.add_flows(_two_way_flows(rows))
            elif event == "netflow" and not self._has_two_way_flows:  # with both, each flow is logged twice
                harvest.add_flows(_one_way_flows(rows))
            elif event in _NOTES:
                rows = rows.with_columns(start=times(rows["timestamp"]))
                rows = harvest.keep(rows, pl.col("start").is_not_null(), MALFORMED)
                harvest.skip(f"{event}_record", rows.height)
                _NOTES[event](harvest, rows)
            else:
                harvest.skip(OTHER_RECORD, rows.height)


def _flows(rows: pl.DataFrame, **columns: pl.Expr) -> pl.DataFrame:
    return rows.select(
        "src_addr",
        "dst_addr",
        *map(port, ("src_port", "dst_port", "icmp_type", "icmp_code")),
        start=times(rows["start"]),
        end=times(rows["end"]),
        protocol=protocols(rows["proto"]),
        app=apps(rows["app_proto"]),
        vlan=pl.col("vlan").str.extract(r"(\d+)\D*$").cast(pl.UInt16, strict=False),
        src_mac=mac(pl.col("ether").struct["src_macs"].list.first()),
        dst_mac=mac(pl.col("ether").struct["dest_macs"].list.first()),
        **columns,
    )


def _flags(name: str) -> pl.Expr:
    return pl.col("tcp").struct[name].str.to_integer(base=16, dtype=pl.UInt8, strict=False)


def _two_way_flows(rows: pl.DataFrame) -> pl.DataFrame:
    # Suricata gives no flags for a flow whose start it missed.
    followed = (_flags("tcp_flags_ts") | _flags("tcp_flags_tc")) > 0
    flows = _flows(
        rows.unnest("flow"),
        src_packets=count("pkts_toserver"),
        dst_packets=count("pkts_toclient"),
        src_bytes=count("bytes_toserver"),
        dst_bytes=count("bytes_toclient"),
        src_tcp_flags=pl.when(followed).then(_flags("tcp_flags_ts")),
        dst_tcp_flags=pl.when(followed).then(_flags("tcp_flags_tc")),
    )
    return flows.with_columns(
        opened=pl.when(pl.col("protocol") == TCP, pl.col("src_tcp_flags").is_null()).then(False)
    )


def _one_way_flows(rows: pl.DataFrame) -> pl.DataFrame:
    return _flows(
        rows.unnest("netflow"),
        src_packets=count("pkts"),
        src_bytes=count("bytes"),
        src_ttl_min=count("min_ttl"),
        src_ttl_max=count("max_ttl"),
        src_tcp_flags=_flags("tcp_flags").replace(0, None),
        one_way=pl.lit(True),
    )


def _read_alerts(harvest: Harvest, rows: pl.DataFrame) -> None:
    rows = rows.unnest("alert", "flow", separator="_")
    # Reading a capture, Suricata stamps an alert that it raises at a flow's timeout with the capture's first time.
    alerts = rows.with_columns(start=pl.max_horizontal("start", times(rows["flow_start"]))).select(
        *notes.ENDS,
        rule=count("alert_signature_id").fill_null(0),
        text=pl.col("alert_signature").fill_null("unnamed rule").str.head(_LONGEST_RULE_NAME),
        category=pl.col("alert_category").fill_null("").str.head(_LONGEST_RULE_NAME),
        priority=count("alert_severity").fill_null(3),
        blocked=pl.col("alert_action").eq_missing("blocked"),
        unanswered=count("flow_pkts_toclient").eq_missing(0),
    )
    harvest.add_notes(alerts, ALERT)


def _read_dns(harvest: Harvest, rows: pl.DataFrame) -> None:
    """In all three versions of the record. Some give an answer the server for its source."""
    from_server = (port("src_port") == dns.PORT) & (port("dst_port") != dns.PORT)
    question, grouped = pl.col("queries").list.first(), pl.col("grouped")
    listed = pl.col("answers").list.eval(pl.element().struct["rdata"])
    rows = rows.filter(from_server | (port("dst_port") == dns.PORT)).unnest("dns")
    rows = rows.select(
        "start",
        "type",
        src_addr=pl.when(from_server).then("dst_addr").otherwise("src_addr"),
        dst_addr=pl.when(from_server).then("src_addr").otherwise("dst_addr"),
        name=pl.coalesce("rrname", question.struct["rrname"]),
        code=pl.coalesce("rrtype", question.struct["rrtype"]).replace_strict(_RECORD_TYPES, default=0),
        answers=pl.coalesce(listed, grouped.struct["A"], grouped.struct["AAAA"], pl.concat_list("rdata")),
    )
    notes.note_queries(harvest, rows.filter(pl.col("type").is_in(["query", "request"])))
    notes.note_answers(harvest, rows)


def _read_tls(harvest: Harvest, rows: pl.DataFrame) -> None:
    notes.note_server_names(harvest, rows.with_columns(name=pl.col("tls").struct["sni"]))


def _read_dhcp(harvest: Harvest, rows: pl.DataFrame) -> None:
    leases = rows.unnest("dhcp").select(
        "start",
        mac="client_mac",
        leased=pl.when(pl.col("dhcp_type") == "ack").then("assigned_ip"),
        host_name="hostname",
        vendor_class="vendor_class_identifier",
    )
    notes.note_leases(harvest, leases)


_NOTES = {"alert": _read_alerts, "dns": _read_dns, "tls": _read_tls, "dhcp": _read_dhcp}
