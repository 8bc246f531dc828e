"""The messages that Zeek's and Suricata's protocol records have in common with parsed packets.

Each function takes rows with `start`, `src_addr` and `dst_addr`, where the source is the client.
"""

from urllib.parse import quote

import polars as pl

from wardwatch.logs.harvest import Evidence, Harvest
from wardwatch.logs.values import for_each_distinct, mac, port
from wardwatch.protocols.messages import MAX_LINE_BYTES, MAX_TEXT_BYTES, App, Fact, Kind

ENDS = ("start", "src_addr", "dst_addr")
_MOST_ANSWERS = 16


def note_queries(harvest: Harvest, rows: pl.DataFrame) -> None:
    """With the `name` asked for, and the number of its type as `code`."""
    harvest.evidence.add(Evidence.DNS)
    rows = rows.select(*ENDS, "code", text=_host_name()).drop_nulls("text")
    longest_label = pl.col("text").str.split(".").list.eval(pl.element().str.len_bytes()).list.max()
    digest = pl.col("text").hash().reinterpret(signed=True)
    harvest.add_notes(
        rows.with_columns(value=longest_label, digest=digest, app=App.DNS.value), Kind.DNS_QUERY
    )


def note_answers(harvest: Harvest, rows: pl.DataFrame) -> None:
    """With the `name` asked for, and a list of `answers`, of which only addresses are kept."""
    rows = rows.select(*ENDS, text=_host_name(), address=pl.col("answers").list.head(_MOST_ANSWERS))
    rows = rows.explode("address").drop_nulls(["text", "address"])
    harvest.add_notes(rows.filter(pl.col("address") != "0.0.0.0"), Kind.PEER_NAME)


def note_server_names(harvest: Harvest, rows: pl.DataFrame) -> None:
    """With the `name` in a TLS hello."""
    harvest.add_notes(
        rows.select(*ENDS, text=_host_name(), address="dst_addr").drop_nulls("text"), Kind.PEER_NAME
    )


def note_leases(harvest: Harvest, rows: pl.DataFrame) -> None:
    """With the client's `mac`, the address `leased` to it, its `host_name` and `vendor_class`. Needs no ends."""
    rows = rows.with_columns(mac=mac(pl.col("mac")), app=App.DHCP.value).drop_nulls("mac")
    common = ("start", "mac", "app")
    leases = rows.filter(pl.col("leased") != "0.0.0.0").select(*common, address="leased")
    harvest.add_notes(leases, Kind.LEASE)
    for fact in (Fact.HOST_NAME, Fact.VENDOR_CLASS):
        text = for_each_distinct(rows[fact.name.lower()], _percent_encoded)
        harvest.add_notes(rows.select(*common, code=fact.value, text=text).filter(text != ""), Kind.FACT)


def note_failed_logins(harvest: Harvest, rows: pl.DataFrame) -> None:
    """With the ports, and the number of `failures` over SSH."""
    harvest.evidence.add(Evidence.LOGINS)
    failed = rows.filter(pl.col("failures") > 0)
    logins = failed.select(*ENDS, port("src_port"), port("dst_port"), value="failures", app=App.SSH.value)
    harvest.add_notes(logins, Kind.LOGIN_FAILED)


def _host_name() -> pl.Expr:
    name = pl.col("name").str.replace_all(r"\\+x[[:xdigit:]]{2}|[^ -~]|%", "?").str.to_lowercase()
    return name.str.strip_suffix(".").str.tail(MAX_LINE_BYTES - 1).replace("", None)


def _percent_encoded(texts: pl.Series) -> pl.Series:
    return pl.Series([quote(text.strip()[:MAX_TEXT_BYTES]) for text in texts], dtype=pl.String)
