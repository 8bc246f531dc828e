"""Writes the large captures that the speed benchmark reads."""

import struct
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from isal import igzip

from wardwatch.capture import pcap, pcapng
from wardwatch.capture.packets import FRAME, SECOND

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
START = 1_700_000_000 * SECOND
ETHERNET = 1


def read_frames(path: Path) -> tuple[np.ndarray, np.ndarray]:
    content = igzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    data, frames = np.frombuffer(bytearray(content), np.uint8), np.empty(len(content) // 16, FRAME)
    index = pcapng.PcapngIndex() if content.startswith(pcapng.MAGIC) else pcap.PcapIndex()
    return data, frames[: index.find_frames(data, frames)[0]]


def _ethernet_captures(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for data, frames in map(read_frames, sorted(folder.rglob("*.pcap*"))):
        if len(frames) and (frames["link_type"] == ETHERNET).all():
            yield data, frames


def _one_tile(captures: Path, longest_gap: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The attack and benign captures end to end as pcap records, with each record's offset and time."""
    records, gaps = [], []
    with tempfile.TemporaryDirectory() as unpacked:
        for archive in captures.glob("benign/*.tar.xz"):
            with tarfile.open(archive) as packed:
                packed.extractall(unpacked, filter="data")
        for folder in (captures / "attacks", captures / "benign", Path(unpacked)):
            for data, frames in _ethernet_captures(folder):
                gaps.append(np.diff(frames["time"], prepend=frames["time"][0] - SECOND).clip(0, longest_gap))
                for _, start, captured, length, _ in frames.tolist():
                    records.append(
                        struct.pack("<8xII", captured, length) + data[start : start + captured].tobytes()
                    )
    offsets = np.cumsum([0, *map(len, records[:-1])])
    return np.frombuffer(bytearray().join(records), np.uint8), offsets, np.cumsum(np.concatenate(gaps))


def _as_bytes(numbers: np.ndarray, dtype: str) -> np.ndarray:
    return numbers.astype(dtype).view(np.uint8).reshape(len(numbers), -1)


def _pcap_times(times: np.ndarray) -> np.ndarray:
    return _as_bytes(np.column_stack([times // SECOND, times % SECOND // 1000]), "<u4")


def write_tiled(path: Path, captures: Path, packets: int, longest_gap: int) -> None:
    """Repeats the real captures, each time later and with another third byte in every IPv4 address."""
    tile, offsets, times = _one_tile(captures, longest_gap)
    frames = offsets + 16
    headers = frames + np.where((tile[frames + 12] == 0x81) & (tile[frames + 13] == 0), 18, 14)
    ethertypes = tile[headers - 2].astype(int) << 8 | tile[headers - 1]
    ipv4, arp = headers[ethertypes == 0x0800], headers[ethertypes == 0x0806]
    third_bytes = np.concatenate([ipv4 + 14, ipv4 + 18, arp + 16, arp + 26])
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for number in range(-(-packets // len(offsets))):
            tile[offsets[:, None] + np.arange(8)] = _pcap_times(START + number * times[-1] + times)
            file.write(tile.data)
            tile[third_bytes] += 1


def write_one_packet_flows(path: Path, flows: int) -> None:
    """A simulated SYN flood from random addresses and ports, at a million packets a second."""
    ethernet = bytes.fromhex("020000000001 020000000002 0800")
    ipv4 = bytes.fromhex("45000028 00000000 40060000 00000000 0a000001")
    tcp = bytes.fromhex("00000050 00000000 00000000 50020400 00000000")
    record = np.frombuffer(struct.pack("<8xII", 54, 54) + ethernet + ipv4 + tcp, np.uint8)
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for first in range(0, flows, 1_000_000):
            rows = np.tile(record, (min(1_000_000, flows - first), 1))
            rows[:, :8] = _pcap_times(START + (first + np.arange(len(rows))) * 1000)
            rows[:, 42:46] = _as_bytes(random.integers(11 << 24, 126 << 24, len(rows)), ">u4")
            rows[:, 50:52] = _as_bytes(random.integers(1024, 65536, len(rows)), ">u2")
            file.write(rows.data)
