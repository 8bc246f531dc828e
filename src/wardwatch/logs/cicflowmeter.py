"""CICFlowMeter's CSV, in the column names of its versions 3 and 4 and of its Python port."""

from typing import ClassVar

import polars as pl

from wardwatch.capture.packets import SECOND, TCP, UDP
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.values import count, dates, nanoseconds, number, port, protocols

_MONTH_FIRST = r"^\d\d?[-/](1[3-9]|[23]\d)[-/]"
_SIDES = ("src", "dst")
_SHORTEST_HEADERS = 28  # of IPv4 and UDP
_ETHER_TYPES = [0x0800, 0x86DD]


class CicFlowMeter(Format):
    spellings: ClassVar = {
        "src_addr": "Src_IP Source_IP",
        "dst_addr": "Dst_IP Destination_IP",
        "src_port": "Src_Port Source_Port",
        "dst_port": "Dst_Port Destination_Port",
        "src_packets": "Total_Fwd_Packets Total_Fwd_Packet Tot_Fwd_Pkts",
        "dst_packets": "Total_Backward_Packets Total_Bwd_Packets Tot_Bwd_Pkts",
        "src_payload_bytes": "Total_Length_of_Fwd_Packets Total_Length_of_Fwd_Packet TotLen_Fwd_Pkts",
        "dst_payload_bytes": "Total_Length_of_Bwd_Packets Total_Length_of_Bwd_Packet TotLen_Bwd_Pkts",
        "syn": "SYN_Flag_Count SYN_Flag_Cnt",
        "psh": "PSH_Flag_Count PSH_Flag_Cnt",
        "rate": "Flow_Packets/s Flow_Pkts/s",
        **dict.fromkeys(("timestamp", "protocol", "flow_duration", "fwd_psh_flags", "flow_id"), ""),
        **dict.fromkeys(("fwd_header_len", "bwd_header_len"), ""),
    }
    needed = ("timestamp", "protocol", "flow_duration", "src_addr", "dst_addr")

    def __init__(self) -> None:
        self._day_first = True  # as CICFlowMeter writes dates; a spreadsheet may have turned them
        self._flags_in_place = False

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        self._day_first &= not cells["timestamp"].str.contains(_MONTH_FIRST).any()
        # Version 3 prints the first packet's flags in another order than its header: SYN and PSH change places.
        in_place = (count("syn") != count("fwd_psh_flags")) | (count("psh") > 1)
        self._flags_in_place |= cells.select(in_place.any()).item()
        start = dates(cells["timestamp"], self._day_first)
        # A spreadsheet drops the seconds, and a minute's flows in one second would look like a flood.
        whole_minutes = not cells["timestamp"].str.contains(r":\d\d:|^[\d.]+$").any()
        flows = cells.select(
            "src_addr",
            "dst_addr",
            *map(port, ("src_port", "dst_port")),
            *(count(f"{side}_{name}") for side in _SIDES for name in ("packets", "payload_bytes")),
            start=start,
            end=start + nanoseconds(number("flow_duration") / 1e6),
            at=start + (port("src_port").fill_null(0).hash() % 60).cast(pl.Int64) * SECOND * whole_minutes,
            protocol=protocols(cells["protocol"]),
            opened=count("syn" if self._flags_in_place else "psh") > 0,
        )
        harvest.add_flows(_as_the_port_means_them(flows, cells) if _is_from_python_port(cells) else flows)


def _is_from_python_port(cells: pl.DataFrame) -> bool:
    """It has version 3's names but no ids, and counts headers in its lengths."""
    with_headers = (
        count(f"{side}_payload_bytes") >= _SHORTEST_HEADERS * count(f"{side}_packets") for side in _SIDES
    )
    return bool(cells.select(pl.all_horizontal(pl.col("flow_id").is_null(), *with_headers).all()).item())


def _as_the_port_means_them(flows: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Its releases differ in the unit of the duration, in what `protocol` holds, and in whether flags are counted."""
    packets, duration = count("src_packets") + count("dst_packets"), number("flow_duration")
    in_seconds = (number("rate") * duration / packets).is_between(0.5, 2).fill_null(False)
    is_tcp = count("fwd_header_len") + count("bwd_header_len") > 8 * packets  # UDP's has 8 bytes
    meant = cells.select(
        end=flows["start"] + nanoseconds(pl.when(in_seconds).then(duration).otherwise(duration / 1e6)),
        protocol=pl.when(port("protocol").is_in(_ETHER_TYPES))
        .then(pl.when(is_tcp).then(TCP).otherwise(UDP))
        .otherwise(flows["protocol"])
        .cast(pl.UInt16),
        opened=pl.when(count("syn") > 0).then(True),
    )
    return flows.with_columns(meant).rename({f"{side}_payload_bytes": f"{side}_bytes" for side in _SIDES})
