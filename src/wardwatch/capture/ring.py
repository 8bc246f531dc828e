"""Reads a Linux interface through a memory-mapped ring (packet(7), TPACKET_V3). It needs only CAP_NET_RAW."""

import errno
import mmap
import select
import socket
import struct
import sys

import numpy as np

from wardwatch.capture.decode import decode_frames
from wardwatch.capture.packets import PACKET, SECOND, PacketBatch
from wardwatch.capture.reader import Reading
from wardwatch.errors import InputError
from wardwatch.kernels import Bytes, Int, Table, inline, kernel
from wardwatch.wire import be16, either32, le16

BLOCK_BYTES = 1 << 19  # the largest frame that offloading makes by default is 64 KiB
BLOCK_MILLISECONDS = 100  # after which the kernel hands over a block that is not full
_BLOCKS_AT_ONCE = 8

# From linux/if_packet.h and linux/if_arp.h.
_SOL_PACKET, _ADD_MEMBERSHIP, _RX_RING, _STATISTICS, _VERSION = 263, 1, 5, 6, 10
_TPACKET_V3, _PROMISCUOUS, _ALL_PROTOCOLS, _OUTGOING = 2, 1, 3, 4
_FOR_KERNEL, _FOR_USER, _VLAN_VALID, _VLAN_TPID_VALID = 0, 1, 1 << 4, 1 << 6
_ETHERNET, _LOOPBACK, _RADIOTAP = 1, 772, 803
_LINK_TYPES = {_ETHERNET: 1, _LOOPBACK: 1, _RADIOTAP: 127} | dict.fromkeys((512, 519, 768, 776, 65534), 101)
_TIMESTAMP = 29  # SO_TIMESTAMP
_STATUS, _LENGTH = 2, 5  # words of a block's header
_BIG_ENDIAN = sys.byteorder == "big"


def packet_socket(interface: str) -> socket.socket:
    """It takes nothing until it is bound."""
    other_way = f"run: sudo tcpdump -i {interface} -U -w - | wardwatch watch - --site DIR"
    if sys.platform != "linux":
        raise InputError(f"only on Linux can an interface be read directly; {other_way}")
    try:
        return socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    except PermissionError:
        raise InputError(
            f"reading {interface} needs CAP_NET_RAW, which the systemd unit grants; or {other_way}"
        ) from None


class Ring:
    def __init__(self, interface: str, megabytes: int, reading: Reading) -> None:
        self._interface, self._reading, self._blocks = interface, reading, (megabytes << 20) // BLOCK_BYTES
        self._next = self.drops = 0
        self._socket = packet_socket(interface)
        self._socket.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
        self._socket.setsockopt(
            socket.SOL_SOCKET, _TIMESTAMP, 1
        )  # as packets arrive, not as they reach the ring
        layout = (BLOCK_BYTES, self._blocks) * 2
        self._socket.setsockopt(_SOL_PACKET, _RX_RING, struct.pack("7I", *layout, BLOCK_MILLISECONDS, 0, 0))
        self._memory = np.frombuffer(mmap.mmap(self._socket.fileno(), BLOCK_BYTES * self._blocks), np.uint8)
        self._headers = self._memory.view(np.uint32).reshape(self._blocks, -1)
        self._bind()

    def read(self, seconds: float) -> PacketBatch | None:
        """The packets that are waiting, or else those that come within this time."""
        if not self._is_ready():
            select.select([self._socket], [], [], seconds)
            self._mend()
        if not self._is_ready():
            return None
        data = self._reading.chunks.empty(_BLOCKS_AT_ONCE * BLOCK_BYTES, np.uint8)
        frames, filled, count = self._reading.frames, 0, 0
        for _ in range(_BLOCKS_AT_ONCE):
            if not self._is_ready():
                break
            header = self._headers[self._next]
            length = int(header[_LENGTH])
            data[filled : filled + length] = header.view(np.uint8)[:length]
            header[_STATUS], self._next = _FOR_KERNEL, (self._next + 1) % self._blocks
            count = _walk_block(data[: filled + length], filled, frames, count, *self._link)
            filled += length
        packets = self._reading.packets.empty(count, PACKET)
        decode_frames(data, frames[:count], packets, self._reading.fragments)
        return PacketBatch(data, packets)

    def count_drops(self) -> None:
        self.drops += struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))[1]

    def close(self) -> None:
        del self._memory, self._headers
        self._socket.close()

    def _is_ready(self) -> bool:
        return bool(self._headers[self._next, _STATUS] & _FOR_USER)

    def _bind(self) -> None:
        self._socket.bind((self._interface, _ALL_PROTOCOLS))
        hardware = self._socket.getsockname()[3]
        if hardware not in _LINK_TYPES:
            raise InputError(f"{self._interface} has hardware type {hardware}, which is not supported")
        self._link = _LINK_TYPES[hardware], hardware == _LOOPBACK
        self._index = socket.if_nametoindex(self._interface)
        membership = struct.pack("iHH8s", self._index, _PROMISCUOUS, 0, b"")
        self._socket.setsockopt(_SOL_PACKET, _ADD_MEMBERSHIP, membership)

    def _mend(self) -> None:
        """The kernel takes up a link that went down by itself, but not an adapter that was plugged in again."""
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # which clears it
        try:
            if socket.if_nametoindex(self._interface) != self._index:
                self._bind()
        except OSError as error:
            if error.errno not in (None, errno.ENODEV):
                raise


@kernel
def _walk_block(data: Bytes, start: int, frames: Table, count: int, link_type: int, loopback: bool) -> int:
    at = start + _word(data, start + 16)
    for _ in range(min(_word(data, start + 12), len(frames) - count)):
        if not (loopback and data[at + 58] == _OUTGOING):  # loopback shows each packet leaving and arriving
            frame = frames[count]
            frame.time = _word(data, at + 4) * SECOND + _word(data, at + 8)
            frame.start = at + _half_word(data, at + 24)
            frame.captured, frame.length = _word(data, at + 12), _word(data, at + 16)
            frame.link_type = link_type
            status = _word(data, at + 20)
            if status & _VLAN_VALID and link_type == 1 and frame.captured >= 12:
                kind = _half_word(data, at + 36) if status & _VLAN_TPID_VALID else 0x8100
                _put_back_tag(data[frame.start - 4 : frame.start + 12], kind << 16 | _word(data, at + 32))
                frame.start, frame.captured, frame.length = (
                    frame.start - 4,
                    frame.captured + 4,
                    frame.length + 4,
                )
            count += 1
        at += _word(data, at)
    return count


@inline
def _put_back_tag(head: Bytes, tag: Int) -> None:
    """The kernel takes the VLAN tag out of the frame, and leaves room before it."""
    for at in range(12):
        head[at] = head[at + 4]
    for at in range(4):
        head[12 + at] = tag >> 24 - 8 * at & 0xFF


@inline
def _word(data: Bytes, at: Int) -> Int:
    return either32(data, at, _BIG_ENDIAN)


@inline
def _half_word(data: Bytes, at: Int) -> Int:
    return be16(data, at) if _BIG_ENDIAN else le16(data, at)
