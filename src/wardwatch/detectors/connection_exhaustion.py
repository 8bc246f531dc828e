"""One client holds many idle connections open, so that a server has none left for others."""

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.finding import Technique
from wardwatch.detectors.flood import Flood
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, between, is_one_of, span
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic

_GREETING_BYTES, _GREETING_PACKETS = 64, 8


class ConnectionExhaustion(Flood):
    name = "connection-exhaustion"
    technique = Technique("T1499.002", "Endpoint Denial of Service: Service Exhaustion Flood")
    unit = "idle connections"
    counted_by = ("src", "dst", "dst_port")
    distinct = ("src_port",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        """A connection counts while it is open and has got nothing but a greeting from the server."""
        state, is_new, served = pl.col("state"), pl.col("is_new"), pl.col("dst_payload") > _GREETING_BYTES
        quiet = ~served & (pl.col("src_packets") <= _GREETING_PACKETS) & (pl.col("dst_packets") > 0)
        idle = is_new & quiet & (state == State.ESTABLISHED.value)
        released = ~is_new & (served | (state > State.ESTABLISHED.value))
        return (
            traffic.activity.lazy()
            .filter(signs.IS_TCP & signs.SENT_SYN & (idle | released))
            .with_columns(weight=is_new, amount=1)
        )

    def sentence(self, case: Case) -> str:
        port = case.values["dst_port"].top[0]
        return (
            f"{case.hosts('src')} opened {case['amount']:,} connections to port {port} of {case.hosts('dst')} "
            f"in {span(case)} and left them idle."
        )

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), is_one_of("tcp.port", case.values["dst_port"].top))
