"""Hosts in network namespaces with no route out, the links between them, and captures of those links.

Needs Linux, root, util-linux and iproute2, and nothing but the standard library:

    with Network() as network:
        client, server = network.host(), network.host()
        network.link(client, server, delay=lambda: 0.010)
        network.capture(client, Path("ping.pcap"))
        client.run("ping", "-c1", server.address)

A host has its own processes and mounts too. They end with the block, even if this program is killed.
"""

import ctypes
import fcntl
import os
import select
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

# The seconds that the next packet takes one way, or None to lose it.
Delay = Callable[[], float | None]

_CLONE_NEWNET, _TUNSETIFF, _TAP_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1002
_ALL_PROTOCOLS, _SO_TIMESTAMP, _SO_RCVBUFFORCE = 0x0003, 29, 33
_MAX_FRAME_BYTES = 65535
_POLL_SECONDS = 0.1
_OWN_NAMESPACES = ("unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child")
# The first process of a host. When its input closes it ends, and the kernel ends all the others.
_INIT = "hostname $0; ip link set lo up; echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; echo; exec cat"


class Host:
    """Has one address and one MAC, on all its links, and reaches only the hosts that it is linked to."""

    def __init__(self, number: int) -> None:
        self.name = f"host{number}"
        self.address, self.mac = f"10.77.0.{number}", f"02:77:00:00:00:{number:02x}"
        self._started: list[subprocess.Popen] = []
        command = [*_OWN_NAMESPACES, "sh", "-c", _INIT, self.name]
        self._init = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._init.stdout.readline():
            raise OSError("cannot make a network namespace; this needs root")

    def command(self, *arguments: object) -> list[str]:
        """The command line that runs a program on this host."""
        own = f"/proc/{self._init.pid}/ns"
        spaces = (f"--net={own}/net", f"--mount={own}/mnt", f"--uts={own}/uts")
        return ["nsenter", *spaces, f"--pid={own}/pid_for_children", "--wd=.", *map(str, arguments)]

    def run(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess:
        return subprocess.run(self.command(*arguments), **{"check": True, "timeout": 120} | options)

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen:
        self._started.append(subprocess.Popen(self.command(*arguments), **options))
        return self._started[-1]

    def wait_for_port(self, port: int, seconds: float = 30) -> None:
        """Wait until a TCP server listens, without sending it anything."""
        deadline = time.monotonic() + seconds
        while f":{port:04X} 00000000:0000 0A" not in Path(f"/proc/{self._init.pid}/net/tcp").read_text():
            if time.monotonic() > deadline:
                raise TimeoutError(f"nothing listens on IPv4 port {port} of {self.name}")
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets that this thread opens inside the block belong to this host."""
        with (
            Path("/proc/thread-self/ns/net").open("rb") as outer,
            Path(f"/proc/{self._init.pid}/ns/net").open("rb") as inner,
        ):
            _set_network_namespace(inner)
            try:
                yield
            finally:
                _set_network_namespace(outer)

    def close(self) -> None:
        self._init.stdin.close()
        for process in (*self._started, self._init):
            process.wait()
        self._init.stdout.close()


class Network:
    def __init__(self) -> None:
        self._hosts: list[Host] = []
        self._threads: list[threading.Thread] = []
        self._closing = threading.Event()
        self._resources = ExitStack()

    def __enter__(self) -> "Network":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._resources.close()

    def host(self) -> Host:
        self._hosts.append(Host(len(self._hosts) + 1))
        self._resources.callback(self._hosts[-1].close)
        return self._hosts[-1]

    def link(self, one: Host, other: Host, delay: Delay = lambda: 0) -> None:
        """An Ethernet cable that delays whole frames and keeps their order. Each end is named for the far host."""
        taps = self._tap(one, other), self._tap(other, one)
        self._in_background(self._relay, taps, delay)

    def capture(self, host: Host, path: Path, toward: Host | None = None) -> None:
        """Write what a host sends and receives, on one link or on all, to a pcap file until the network closes."""
        with host.entered():
            listener = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ALL_PROTOCOLS))
        self._resources.enter_context(listener)
        listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        listener.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 1 << 24)
        listener.settimeout(_POLL_SECONDS)
        if toward:
            listener.bind((toward.name, _ALL_PROTOCOLS))
        self._in_background(self._write_capture, listener, path)

    def _in_background(self, work: Callable[..., None], *arguments: object) -> None:
        self._threads.append(threading.Thread(target=work, args=arguments, daemon=True))
        self._threads[-1].start()

    def _tap(self, host: Host, peer: Host) -> int:
        with host.entered():
            tap = os.open("/dev/net/tun", os.O_RDWR)
        self._resources.callback(os.close, tap)
        fcntl.ioctl(tap, _TUNSETIFF, struct.pack("16sH22x", peer.name.encode(), _TAP_WITHOUT_HEADER))
        steps = (
            f"link set {peer.name} address {host.mac} up",
            f"address add {host.address}/24 dev {peer.name}",
            f"route add {peer.address} dev {peer.name}",
            f"route replace 224.0.0.0/4 dev {peer.name}",
        )
        host.run("ip", "-batch", "-", input="\n".join(steps), text=True)
        return tap

    def _relay(self, taps: tuple[int, int], delay: Delay) -> None:
        bound_for: dict[int, deque[tuple[float, bytes]]] = {tap: deque() for tap in taps}
        while not self._closing.is_set():
            waits = [queue[0][0] - time.monotonic() for queue in bound_for.values() if queue]
            for tap in select.select(taps, [], [], max(0, min(waits, default=_POLL_SECONDS)))[0]:
                frame, seconds = os.read(tap, _MAX_FRAME_BYTES), delay()
                if seconds is not None:
                    bound_for[taps[tap == taps[0]]].append((time.monotonic() + seconds, frame))
            for tap, queue in bound_for.items():
                while queue and queue[0][0] <= time.monotonic():
                    os.write(tap, queue.popleft()[1])

    def _write_capture(self, listener: socket.socket, path: Path) -> None:
        with path.open("wb") as file:
            file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, _MAX_FRAME_BYTES, 1))
            while not self._closing.is_set() or select.select([listener], [], [], 0)[0]:
                with suppress(TimeoutError):
                    frame, notes, _, (interface, *_) = listener.recvmsg(_MAX_FRAME_BYTES, 64)
                    if interface != "lo":
                        stamp = struct.unpack("ll", notes[0][2])
                        file.write(struct.pack("<IIII", *stamp, len(frame), len(frame)) + frame)


def _set_network_namespace(namespace: BinaryIO) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")
