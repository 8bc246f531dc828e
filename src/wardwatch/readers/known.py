"""What a reader must know about each public data set, and about our own flow table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from wardwatch.readers.names import name_key

FLOW_TABLE = "wardwatch-flows"
FEWEST_SIGNATURE_COLUMNS = 3  # fewer could meet in an unrelated table

ADDRESS = "an address"
IDENTIFIER = "an identifier"
CLOCK = "a clock"
COUNTER = "a row counter"
SOURCE_PORT = "a source port, which rises with time"
LABEL_COPY = "a copy of the label"

LABEL_NAME = re.compile(
    r"(binary|multi(class)?|detailed|true|sub)?(labels?|attack(cat|category|type|name|label|class)?)"
    r"|is(attack|malicious|anomaly|intrusion)|groundtruth"
)
VAGUE_LABEL_NAMES = ("class", "target")


@dataclass(frozen=True)
class KnownTable:
    name: str
    signature: tuple[str, ...]  # columns that together tell this table from any other
    labels: tuple[str, ...]  # label columns, the most detailed first
    left_out: Mapping[str, str] = field(default_factory=dict)  # column: reason
    time: tuple[str, ...] = ()  # the first of these that is present gives the time order
    in_time_order: bool = False  # the rows come in time order, with or without such a column
    slack_seconds: float = 0  # how far behind the latest time a row may come and still be in order
    conversation: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    families: Mapping[str, str] = field(default_factory=dict)  # attack name: family
    label_in_file_name: bool = False


def _each(meanings: Mapping[str, str]) -> dict[str, str]:
    """From {meaning: "name, name"} to {name: meaning}."""
    return {name: meaning for meaning, names in meanings.items() for name in names.split(", ")}


NSL_KDD_COLUMNS = (
    "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot "
    "num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations "
    "num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate "
    "srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate "
    "dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate "
    "dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate "
    "dst_host_rerror_rate dst_host_srv_rerror_rate label difficulty"
)
UNSW_RECORD_COLUMNS = (
    "srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service sload dload spkts "
    "dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len sjit djit stime ltime sintpkt "
    "dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd "
    "ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm "
    "attack_cat label"
)
NSL_KDD_FAMILIES = {
    "dos": "apache2, back, land, mailbomb, neptune, pod, processtable, smurf, teardrop, udpstorm",
    "probe": "ipsweep, mscan, nmap, portsweep, saint, satan",
    "r2l": "ftp_write, guess_passwd, imap, multihop, named, phf, sendmail, snmpgetattack, snmpguess, spy, "
    "warezclient, warezmaster, worm, xlock, xsnoop",
    "u2r": "buffer_overflow, httptunnel, loadmodule, perl, ps, rootkit, sqlattack, xterm",
}

KNOWN_TABLES = (
    KnownTable(
        FLOW_TABLE,
        signature=("flow_schema",),
        labels=("label",),
        left_out=_each(
            {
                IDENTIFIER: "flow_schema, community_id, vlan",
                CLOCK: "start, end",
                ADDRESS: "src_addr, dst_addr, src_mac, dst_mac",
                SOURCE_PORT: "src_port",
            }
        ),
        time=("end",),
        in_time_order=True,
        slack_seconds=3600,  # a flow is written when it closes, which may be long after its last packet
        conversation=("src_addr", "dst_addr"),
        device=("src_addr",),
    ),
    KnownTable(
        "nsl-kdd",
        signature=("protocol_type", "src_bytes", "num_failed_logins", "dst_host_srv_count"),
        labels=("label", "labels", "class", "xAttack", "attack", "attack_type", "outcome"),
        left_out=_each(
            {"a difficulty score, worked out from the label": "difficulty, difficulty_level, level"}
        ),
        families=_each(NSL_KDD_FAMILIES),
    ),
    KnownTable(
        "unsw-nb15",
        signature=("sttl", "ct_state_ttl", "ct_dst_sport_ltm", "smean"),
        labels=("attack_cat", "label"),
        left_out={"id": COUNTER},
    ),
    KnownTable(
        "unsw-nb15-records",
        signature=("sttl", "ct_state_ttl", "ct_dst_sport_ltm", "smeansz"),
        labels=("attack_cat", "label"),
        left_out=_each({ADDRESS: "srcip, dstip", SOURCE_PORT: "sport", CLOCK: "stime, ltime"}),
        time=("ltime",),
        conversation=("srcip", "dstip"),
        device=("srcip",),
    ),
    KnownTable(
        "wustl-ehms-2020",
        signature=("SrcLoad", "SIntPkt", "SpO2", "Pulse_Rate"),
        labels=("Attack Category", "Label"),
        left_out=_each(
            {
                ADDRESS: "SrcAddr, DstAddr, DstMac",
                "an address that equals the label": "SrcMac",
                SOURCE_PORT: "Sport",
                "a port": "Dport",
                COUNTER: "Packet_num",
            }
        ),
        time=("Packet_num",),
        in_time_order=True,
    ),
    KnownTable(
        "ciciomt2024",
        signature=("Header_Length", "Protocol Type", "Magnitue", "Tot sum"),
        labels=("label",),
        left_out={"IAT": "a clock: it holds the time of capture, not a gap"},
        label_in_file_name=True,
    ),
    KnownTable(
        "cic-ids2017",
        signature=("Flow Duration", "Total Fwd Packets", "Init_Win_bytes_forward", "Flow IAT Mean"),
        labels=("Label",),
        left_out=_each(
            {
                IDENTIFIER: "Flow ID",
                ADDRESS: "Source IP, Destination IP",
                SOURCE_PORT: "Source Port",
                CLOCK: "Timestamp",
            }
        ),
    ),
    *(
        KnownTable(
            name,
            signature=("conn_state", "orig_pkts", "resp_ip_bytes", "history", *marks),
            labels=("detailed-label", "det_label", "label"),
            left_out=_each(
                {
                    CLOCK: "ts",
                    IDENTIFIER: "uid, tunnel_parents",
                    ADDRESS: "id.orig_h, id.resp_h",
                    SOURCE_PORT: "id.orig_p",
                }
            ),
            time=("ts",),
            conversation=("id.orig_h", "id.resp_h"),
            device=("id.orig_h",),
        )
        for name, marks in (("iot-23", ("detailed-label",)), ("zeek-conn", ()))
    ),
)


def recognise(columns: Sequence[str]) -> KnownTable | None:
    """The table whose signature the columns hold, or else hold but for one dropped or renamed column."""
    keys = set(map(name_key, columns))

    def present(names: Iterable[str]) -> int:
        return len(keys.intersection(map(name_key, names)))

    near = []
    for table in KNOWN_TABLES:
        found = present(table.signature)
        if found == len(table.signature):
            return table
        if found == len(table.signature) - 1 >= FEWEST_SIGNATURE_COLUMNS:
            near.append(table)
    return max(near, key=lambda table: present(table.left_out), default=None)


def label_like(columns: Sequence[str]) -> list[str]:
    """The columns whose names say that they may hold the label."""
    known = recognise(columns)
    keys = set(map(name_key, known.labels)) if known else set()
    found = [name for name in columns if name_key(name) in keys or LABEL_NAME.fullmatch(name_key(name))]
    return found or [name for name in columns if name_key(name) in VAGUE_LABEL_NAMES]


def names_for_bare_rows(row: Sequence[str]) -> list[str] | None:
    """Column names for the data sets that are published without a header."""
    row = row[:-1] if row[-1] == "" else row
    if 41 <= len(row) <= 43 and row[1].lower() in ("tcp", "udp", "icmp"):
        return NSL_KDD_COLUMNS.split()[: len(row)]
    if len(row) == 49 and row[0].count(".") == row[2].count(".") == 3:
        return UNSW_RECORD_COLUMNS.split()
    return None


def with_label_from_name(frame: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Add the label where it is the file's name: `TCP_IP-DDoS-ICMP3_test.pcap.csv` is TCP_IP-DDoS-ICMP."""
    known = recognise(frame.columns)
    if not (known and known.label_in_file_name) or "label" in map(name_key, frame.columns):
        return frame
    label = re.sub(r"(?i)\d*(_train|_test)?$", "", path.name.split(".")[0], count=1)
    return frame.with_columns(label=pl.lit(label))
