"""Made-up rows in each sensor's format."""

import json

import polars as pl

from wardwatch.pipeline import scan
from wardwatch.sources import write_flows

NOON = 1_767_614_400  # 2026-01-05 12:00:00 UTC
CLIENT, SERVER, ATTACKER = "10.0.0.10", "10.0.0.20", "10.0.0.66"


def conn(at, src=CLIENT, dst=SERVER, port=443, **fields):
    """By default a short connection that went well."""
    ends = {
        "id.orig_h": src,
        "id.orig_p": 40_000 + int(at * 100) % 20_000,
        "id.resp_h": dst,
        "id.resp_p": port,
    }
    usual = {"proto": "tcp", "service": None, "duration": 0.25, "orig_bytes": 100, "resp_bytes": 900}
    usual |= {"conn_state": "SF", "history": "ShADadFf", "orig_pkts": 6, "orig_ip_bytes": 420}
    return {"ts": NOON + at, "uid": "C1", **ends, **usual, "resp_pkts": 4, "resp_ip_bytes": 1116} | fields


def attempt(at, src=ATTACKER, dst=SERVER, port=443, **fields):
    silent = {"duration": None, "orig_bytes": None, "resp_bytes": None, "conn_state": "S0", "history": "S"}
    silent |= {"orig_pkts": 1, "orig_ip_bytes": 60, "resp_pkts": 0, "resp_ip_bytes": 0}
    return conn(at, src, dst, port, **silent | fields)


def port_scan(at=0, ports=30):
    return [attempt(at + port / 10, port=port) for port in range(1, ports + 1)]


def query(at, name, answer=None, src=CLIENT):
    ends = {"id.orig_h": src, "id.orig_p": 50_000, "id.resp_h": "10.0.0.1", "id.resp_p": 53}
    return {"ts": NOON + at, **ends, "query": name, "qtype": 1, "answers": [answer] if answer else None}


def tsv_lines(rows):
    def cell(value):
        return "-" if value is None else ",".join(value) if isinstance(value, list) else str(value)

    return "".join("\t".join(map(cell, row.values())) + "\n" for row in rows)


def tsv(rows):
    return "#separator \\x09\n#unset_field\t-\n#fields\t" + "\t".join(rows[0]) + "\n" + tsv_lines(rows)


def cut(rows):
    """As `zeek-cut -m` prints them."""
    return "\t".join(rows[0]) + "\n" + tsv_lines(rows)


def json_lines(rows):
    return "".join(
        json.dumps({key: value for key, value in row.items() if value is not None}) + "\n" for row in rows
    )


def eve(event, at=0, src=CLIENT, dst=SERVER, port=443, **fields):
    time = f"2026-01-05T13:{at // 60:02}:{at % 60:02}.000000+0100"
    ends = {"src_ip": src, "src_port": 40_000, "dest_ip": dst, "dest_port": port, "proto": "TCP"}
    return {"timestamp": time, "event_type": event, **ends} | fields


def written(folder, content, name="log"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def flows_in(folder, content):
    summary = write_flows(written(folder, content), folder / "flows.parquet")
    assert summary.rows == summary.flows + sum(summary.skipped.values())
    return pl.read_parquet(folder / "flows.parquet"), summary


def alarms_in(inputs, **options):
    return [incident for incident in scan(inputs, **options).incidents if incident.is_alarm]
