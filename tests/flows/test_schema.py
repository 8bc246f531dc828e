import re
from ipaddress import IPv6Address
from pathlib import Path

import communityid
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.traffic import flows_of
from wardwatch.flows.schema import PROTOCOL_NAMES, ClosedFlows, flow_frame
from wardwatch.flows.text import address_texts

GROUPS = st.lists(st.just(0) | st.integers(0, 0xFFFF), min_size=8, max_size=8)


@given(GROUPS)
def test_addresses_are_spelled_as_python_spells_them(groups):
    address = IPv6Address(b"".join(group.to_bytes(2) for group in groups))
    high, low = np.frombuffer(address.packed, ">i8").astype(np.int64).reshape(2, 1)
    assert address_texts(high, low).item() == str(address.ipv4_mapped or address)


def test_community_ids_agree_with_the_reference_implementation(shared_data, tmp_path):
    flows, _ = flows_of(shared_data / "captures/formats", tmp_path)
    reference, seen = communityid.CommunityID(), set()
    for flow in flows.drop_nulls("community_id").iter_rows(named=True):
        ports = flow["src_port"], flow["dst_port"]
        if flow["icmp_type"] is not None:
            ports = flow["icmp_type"], flow["icmp_code"] or 0
        if ports[0] is not None or flow["protocol"] not in ("tcp", "udp", "icmp", "icmpv6"):
            key = communityid.FlowTuple(
                PROTOCOL_NAMES.index(flow["protocol"]), flow["src_addr"], flow["dst_addr"], *ports
            )
            assert flow["community_id"] == reference.calc(key), flow
            seen.add((flow["protocol"], ":" in flow["src_addr"]))
    assert seen >= {("tcp", False), ("udp", True), ("icmp", False), ("icmpv6", True), ("ospf", False)}


def test_every_column_is_documented():
    page = (Path(__file__).parents[2] / "docs/flows.md").read_text()
    named = set(re.findall(r"`(\w+)`", page))
    columns = flow_frame(ClosedFlows.empty()).columns
    assert [name for name in columns if not {name, re.sub("^(src|dst)_", "", name)} & named] == []
