"""Hosts and helpers that the tests of captures, flows and detectors share."""

import struct

import polars as pl

from wardwatch.flows.export import write_flows
from wardwatch.simulate.frames import Host


def host(number, network="10.0.0"):
    return Host(f"{network}.{number}", f"02:00:00:00:{int(network.split('.')[2]):02x}:{number:02x}")


ROUTER, CLIENT, SERVER, ATTACKER = host(1), host(10), host(20), host(66)


def outsider(number):
    return Host(f"203.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}", ROUTER.mac, 52)


def flows_of(inputs, folder, **options):
    """The flows in the order of their start, and the summary."""
    summary = write_flows(inputs, folder / "flows.parquet", **options)
    return pl.read_parquet(folder / "flows.parquet").sort("start", "src_addr", "src_port"), summary


def tagged(frame, *vlans):
    return frame[:12] + b"".join(struct.pack(">HH", 0x8100, vlan) for vlan in vlans) + frame[12:]


def forwarded(frame, by, to):
    """An IPv4 frame after one hop."""
    return to.packed_mac + by.packed_mac + frame[12:22] + bytes([frame[22] - 1]) + frame[23:]


def pcap(timed_frames, link_type=1, order="<", nanoseconds=False):
    units = 10**9 if nanoseconds else 10**6
    content = struct.pack(
        f"{order}IHHiIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, 0, link_type
    )
    return content + b"".join(
        struct.pack(f"{order}IIII", *divmod(10**9 * units + round(at * units), units), len(frame), len(frame))
        + frame
        for at, frame in timed_frames
    )


def pcapng(packets, link_types=(1,), order="<", options=b""):
    """`packets` are (interface, time in the interface's units, frame)."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return (
            struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)
        )

    blocks = [block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks += [block(1, struct.pack(f"{order}HHI", link_type, 0, 0) + options) for link_type in link_types]
    for interface, time, frame in packets:
        header = struct.pack(f"{order}5I", interface, *divmod(time, 1 << 32), len(frame), len(frame))
        blocks.append(block(6, header + frame))
    return b"".join(blocks)


def saved(folder, content, name="capture.pcap"):
    (folder / name).write_bytes(content)
    return folder / name
