import gzip
import json
import os
from datetime import UTC, datetime
from ipaddress import ip_address

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import traffic
from tests.logs.rows import (
    CLIENT,
    NOON,
    SERVER,
    attempt,
    conn,
    cut,
    eve,
    flows_in,
    json_lines,
    query,
    tsv,
    written,
)
from wardwatch.addresses import address_number
from wardwatch.errors import InputError
from wardwatch.logs import log
from wardwatch.logs.addresses import parse_addresses
from wardwatch.logs.recognition import recognise
from wardwatch.logs.source import open_logs
from wardwatch.pipeline import scan
from wardwatch.simulate.recording import Recording

ROWS = [conn(0.5), attempt(1, history=None), conn(2, "fd00::1", "fd00::2", 53, proto="udp", history="Dd")]
START = datetime(2026, 1, 5, 12, tzinfo=UTC)
CIC = (
    "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration, "
    "Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets, Total Length of Bwd Packets\n"
    "x,10.0.0.10,40000,10.0.0.20,443,6,{},2000000,6,4,100.0,900.0\n"
)
NFDUMP_JSON = [
    {
        "t_first": f"2026-01-05T12:00:00.{ms}",
        "t_last": "2026-01-05T12:00:02.000",
        "proto": 6,
        "tcp_flags": "...AP.SF",
    }
    | dict(zip(("src4_addr", "src_port", "dst4_addr", "dst_port", "in_packets"), ends, strict=True))
    for ms, ends in (("001", (SERVER, 443, CLIENT, 40000, 4)), ("000", (CLIENT, 40000, SERVER, 443, 6)))
]
# One connection from port 40000 to 443, at noon, of two seconds, with six packets out and four back.
SAME_CONNECTION = {
    "suricata": json_lines(
        [
            eve(
                "flow",
                flow={"pkts_toserver": 6, "pkts_toclient": 4}
                | {"start": "2026-01-05T13:00:00.000000+0100", "end": "2026-01-05T13:00:02.000000+0100"},
            )
        ]
    ),
    "binetflow": "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes,SrcPkts\n"
    "2026/01/05 12:00:00.000000,2.000000,tcp,10.0.0.10,40000,   ->,10.0.0.20,0x01bb,FSPA_FSPA,10,1676,504,6\n",
    "nfdump 1.6, the reply first": "ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt\n"
    "2026-01-05 12:00:00,2026-01-05 12:00:02,2.000,10.0.0.20,10.0.0.10,443,40000,TCP,.AP.SF,4,1116,0,0\n"
    "2026-01-05 12:00:00,2026-01-05 12:00:02,2.000,10.0.0.10,10.0.0.20,40000,443,TCP,.AP.SF,6,420,0,0\n"
    "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n2,1536,10,6144,5,153\n",
    "nfdump 1.7.5": "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"
    "2026-01-05 12:00:00.000,2.000,6,10.0.0.10,40000,10.0.0.20,443,6,420,1\n"
    "2026-01-05 12:00:00.010,1.900,6,10.0.0.20,443,10.0.0.10,40000,4,1116,1\n",
    "nfdump csv-fast": "cnt,af,firstSeen,lastSeen,proto,srcAddr,srcPort,dstAddr,dstPort,flags,packets,bytes\n"
    f"1,2,{NOON}000,{NOON + 2}000,6,10.0.0.10,40000,10.0.0.20,443,...AP.SF,6,420\n"
    f"2,2,{NOON}010,{NOON + 1}900,6,10.0.0.20,443,10.0.0.10,40000,...AP.SF,4,1116\n",
    "nfdump json": json.dumps(NFDUMP_JSON, indent="\t"),
    "nfdump ndjson": json_lines(NFDUMP_JSON),
    "cicflowmeter": CIC.format("05/01/2026 12:00:00 PM"),
    "cicflowmeter from an old Mac": CIC.format("2026-01-05 12:00:00").replace("\n", "\r"),
    "cicflowmeter in Python": CIC.format("2026-01-05 12:00:00"),
    "cicflowmeter from a spreadsheet": "\ufeffFlows\r\n\r\n"
    + CIC.format("05.01.2026 12:00:00")
    .replace(",", ";")
    .replace("00.0;900.0", "00,0;900,0")
    .replace("\n", "\r\n"),
}


def renamed(rows):
    return [{key.replace(".", "_"): value for key, value in row.items()} for row in rows]


def test_a_zeek_log_gives_the_same_flows_however_it_is_saved(tmp_path):
    expected, _ = flows_in(tmp_path, tsv(ROWS))
    with_iso_times = [row | {"ts": datetime.fromtimestamp(row["ts"], UTC).isoformat()} for row in ROWS]
    extra = [{"_node": "worker", **row, "note": "x"} for row in ROWS]
    for content in (
        json_lines(ROWS),
        gzip.compress(tsv(ROWS).encode()),
        tsv(renamed(ROWS)).replace("\n", "\r\n"),
        json_lines(renamed(with_iso_times)),
        tsv(extra),
        cut(ROWS),
        cut(ROWS).replace("\t40", "\t40.").replace("1116", "1.116"),
        tsv(ROWS).replace("\t-", "\tNULL").replace("\t", "|"),
        tsv(ROWS[2:]) + "#close\t2026\n" + tsv(extra[:2]),
        tsv([row | {"tunnel_parents   label": "-   Benign"} for row in ROWS]),
    ):
        assert flows_in(tmp_path, content)[0].equals(expected)
    assert expected["state"].to_list() == ["closed", "unanswered", "answered"]
    assert expected.select("src_addr", "dst_port", "src_payload_bytes", "dst_ip_bytes").row(0) == (
        CLIENT,
        443,
        100,
        1116,
    )


@pytest.mark.parametrize("content", SAME_CONNECTION.values(), ids=SAME_CONNECTION)
def test_each_format_maps_to_the_schema_and_what_it_lacks_is_null(content, tmp_path):
    flows, _ = flows_in(tmp_path, content)
    known = (
        "start",
        "duration",
        "protocol",
        "src_addr",
        "src_port",
        "dst_addr",
        "dst_port",
        "src_packets",
        "dst_packets",
    )
    assert flows.select(known).rows() == [(START, 2, "tcp", CLIENT, 40000, SERVER, 443, 6, 4)]
    lacking = (
        "src_mac",
        "src_ttl_max",
        "src_jitter",
        "syn_count",
        "dst_retransmissions",
        "mac_changed",
        "rtt",
    )
    assert set(flows.select(lacking).row(0)) == {None}


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_our_own_flows_are_read_back_whole(suffix, tmp_path):
    recording = Recording()
    recording.connect(0, traffic.CLIENT, traffic.SERVER, 80).send(b"a" * 50).answer(b"b" * 3000).close()
    recording.udp(1, traffic.CLIENT, traffic.SERVER, 123, b"c" * 48)
    recording.ping(2, traffic.CLIENT, traffic.SERVER)
    recording.who_has(3, traffic.CLIENT, traffic.SERVER)
    capture = recording.write(tmp_path / "capture.pcap")
    traffic.write_flows(capture, tmp_path / f"own.{suffix}")
    expected, _ = traffic.flows_of(capture, tmp_path)
    assert expected.height == 4
    assert flows_in(tmp_path, (tmp_path / f"own.{suffix}").read_bytes())[0].equals(expected)


@pytest.mark.parametrize("write", [tsv, json_lines])
def test_where_blocks_end_does_not_matter(write, tmp_path, monkeypatch):
    content = write([conn(at) for at in range(12)])
    expected, _ = flows_in(tmp_path, content)
    monkeypatch.setattr(log, "BLOCK_BYTES", 700)
    for saved in (content, content.rstrip(), gzip.compress(content.encode())):
        assert flows_in(tmp_path, saved)[0].equals(expected)


@pytest.mark.parametrize("write", [tsv, json_lines, cut, lambda rows: tsv(rows).replace(",", ";")])
def test_every_answer_of_a_dns_row_names_a_peer(write, tmp_path):
    peers = ["198.51.100.200", "203.0.113.100"]
    written(tmp_path, write([query(0, "vendor.example") | {"answers": ["cdn.example", *peers]}]), "dns")
    written(tmp_path, tsv([conn(1, dst=peer) for peer in peers]), "conn")
    (device,) = scan(tmp_path, peers=True).devices
    assert {peer.name for peer in device.peers} == {"vendor.example"}


def test_zeeks_logs_without_times_are_not_damaged(tmp_path):
    _, summary = flows_in(
        tmp_path, tsv([{"name": "/zeek/base/init-bare.zeek"}, {"name": "  /zeek/const.zeek"}])
    )
    assert (summary.skipped, summary.damage) == ({"other_record": 2}, [])
    assert "nothing was judged" in summary.warnings[0]


@pytest.mark.parametrize(
    "content",
    ["[\n]\n", "[\nNo matching flows\n]\n", "ts,te,td,sa,da,sp,dp,pr,flg,ipkt\nNo matched flows\n"],
)
def test_nfdumps_output_for_a_quiet_period_has_no_rows(content, tmp_path):
    _, summary = flows_in(tmp_path, content)
    assert (summary.rows, summary.damage) == (0, [])


@pytest.mark.parametrize(("tcp", "udp", "duration"), [(6, 17, 2.5), (2048, 2048, 2_500_000)])
def test_the_python_port_of_cicflowmeter_has_units_of_its_own(tcp, udp, duration, tmp_path):
    header = "src_ip,dst_ip,src_port,dst_port,protocol,timestamp,flow_duration,flow_pkts_s,tot_fwd_pkts,"
    header += "tot_bwd_pkts,totlen_fwd_pkts,totlen_bwd_pkts,fwd_header_len,bwd_header_len,syn_flag_cnt\n"
    row = f"{CLIENT},{SERVER},40000,{{}},{{}},2026-01-05 12:00:00,{duration},0.8,2,0,148,0,{{}},0,0\n"
    flows, _ = flows_in(tmp_path, header + row.format(80, tcp, 40) + row.format(123, udp, 16))
    assert flows.select("protocol", "dst_port", "duration", "src_bytes", "src_payload_bytes").rows() == [
        ("tcp", 80, 2.5, 148, None),
        ("udp", 123, 2.5, 148, None),
    ]
    probes = "".join(row.format(port, tcp, 40) for port in range(1, 40))
    assert [one.detector for one in scan(written(tmp_path, header + probes)).incidents] == ["port-scan"]


def test_zeeks_payload_is_capped_by_the_bytes_on_the_wire(tmp_path):
    flows, _ = flows_in(tmp_path, tsv([conn(0, resp_bytes=3_000_000_000)]))
    assert flows["dst_payload_bytes"].item() == 1116


@pytest.mark.parametrize("write", [tsv, json_lines])
def test_bad_rows_are_counted_and_cost_no_others(write, tmp_path):
    content = write([conn(0), conn(1, src="10.0.0.256"), conn(2, ts="soon"), conn(3)]).encode()
    _, summary = flows_in(tmp_path, content + b'\n{"ts": 17\xff\n' + content.splitlines()[-1])
    assert (summary.flows, summary.skipped) == (3, {"malformed": 3})
    assert "3 of 6 rows" in summary.warnings[0]


def test_a_gzipped_log_that_is_cut_off_gives_its_whole_rows(tmp_path):
    _, summary = flows_in(tmp_path, gzip.compress(tsv([conn(at) for at in range(2000)]).encode())[:-200])
    assert 1000 < summary.flows < 2000
    assert "cut off" in summary.warnings[0]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\x0c\xa5\x02\x00" + bytes(99), r"nfdump -r \S+ -o json \| wardwatch scan -"),
        (bytes.fromhex("8310002000000000e5712dcb") + bytes(99), r"ra -r \S+ -n"),
        ("         StartTime      Flgs  Proto            SrcAddr  Sport\n", "-c ,"),
        ("Dst Port,Protocol,Timestamp,Flow Duration\n80,6,14/02/2018 08:31:01,5\n", "lacks addresses"),
        ("flow_schema,start,protocol,src_addr,dst_addr\n2,0,tcp,10.0.0.1,10.0.0.2\n", "version 2"),
        (SAME_CONNECTION["binetflow"].replace("2026/01/05 12:00:00.000000", "46027.5"), "day numbers"),
        (SAME_CONNECTION["binetflow"].replace("2026/01/05", "26-01-05"), "four digits"),
        (SAME_CONNECTION["binetflow"].replace("StartTime", "Note"), "lacks the column StartTime"),
        (SAME_CONNECTION["binetflow"].replace("SrcAddr", "Note"), "lacks the column SrcAddr"),
        (CIC.format("46027.5"), "day numbers"),
        (cut(ROWS).partition("\n")[2], "no header"),
        ("name,age\nAda,36\n", "nor a log of Zeek"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        flows_in(tmp_path, content)


def test_argus_on_a_clock_that_stands_in_1970_is_no_spreadsheet(tmp_path):
    content = SAME_CONNECTION["binetflow"].replace("2026/01/05 12:00:00.000000", "43200.500000")
    assert flows_in(tmp_path, content)[0]["start"][0] == datetime(1970, 1, 1, 12, 0, 0, 500_000, UTC)


def test_a_log_may_come_through_a_pipe_of_the_shell():
    reading, writing = os.pipe()
    os.write(writing, tsv(ROWS).encode())
    os.close(writing)
    assert scan(f"/dev/fd/{reading}").summary.flows == len(ROWS)
    os.close(reading)


def test_captures_and_logs_do_not_mix(tmp_path):
    log, capture = written(tmp_path, tsv(ROWS)), written(tmp_path, traffic.pcap([]), "capture")
    with pytest.raises(InputError, match="separate runs"):
        scan([capture, log])
    assert open_logs(tmp_path) is None


@given(
    st.lists(st.one_of(st.ip_addresses().map(str), st.text("0123456789abcdefF:.", max_size=20)), max_size=30)
)
def test_addresses_are_read_as_the_standard_library_reads_them(texts):
    def expected(text):
        try:
            return address_number(ip_address(text))
        except ValueError:
            return None

    texts = [text for text in texts if ".0" not in f".{text}".replace(":", ".") or expected(text)]
    high, low = parse_addresses(pl.Series(texts, dtype=pl.String), "src")
    read = [None if h is None else (h % 2**64 << 64) + l % 2**64 for h, l in zip(high, low, strict=True)]  # noqa: E741
    assert read == list(map(expected, texts))


@settings(max_examples=60)
@given(st.sampled_from([tsv(ROWS), json_lines(ROWS), *SAME_CONNECTION.values()]), st.data())
def test_no_damage_to_a_log_makes_its_reader_fail(content, data):
    content = bytearray(content.encode())
    recognised = recognise(bytes(content), "log")
    damage = st.sampled_from(
        [b'"', b"\n", b"\t", b",", b"{", b"}", b"[", b"\xff", b"\0", b"-", b"#", b"9" * 25, b""]
    )
    for _ in range(3):
        place = data.draw(st.integers(recognised.rows_start, len(content) - 1))
        content[place : place + data.draw(st.integers(0, 4))] = data.draw(damage)
    reader = log.TextLog(recognised)
    for block in (reader.add(bytes(content)), reader.finish()):
        assert block.rows == sum(block.skipped.values()) + sum(map(len, block.records))
