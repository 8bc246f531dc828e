"""Somebody at a terminal, who may log in from host to host. Each link is seen at its server's end."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wardwatch.simulate import payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Connection, Recording

_SSH_KEY_BYTES, _PROMPT_BYTES = 36, 150
_LOGIN_ROUND_TRIPS, _LOGIN_WORK = 11, 0.15  # as OpenSSH takes
_TELNET_PORT = 23
_JITTER = 0.05


@dataclass
class _Hop:
    server: Host
    round_trip: float
    connection: Connection | None  # None where the sensor does not see the link
    key_bytes: int
    packets: list[tuple[float, bool, int]] = field(
        default_factory=list
    )  # time, whether from the client, size


class Terminal:
    """`shell` gives the seconds that the last host takes over a key; it takes one key at a time."""

    def __init__(self, recording: Recording, at: float, client: Host) -> None:
        self.at, self._recording, self._client = at, recording, client
        self.shell: Callable[[], float] = lambda: 0.0003
        self._hops: list[_Hop] = []
        self._busy_until = at

    def log_in(
        self, server: Host, round_trip: float = 0.001, port: int = 22, seen: bool = True
    ) -> "Terminal":
        connection, client = None, self._hops[-1].server if self._hops else self._client
        if seen:
            connection = self._recording.connect(self.at, client, server, port)
            if port == _TELNET_PORT:
                connection.answer(b"\xff\xfb\x01login: ").send(b"service\r\n")
            else:
                payloads.ssh_log_in(connection)
        self._hops.append(_Hop(server, round_trip, connection, 1 if port == _TELNET_PORT else _SSH_KEY_BYTES))
        return self.prompt(after=_LOGIN_WORK + _LOGIN_ROUND_TRIPS * round_trip)

    def type(self, keys: int, pace: float = 0.16) -> "Terminal":
        random = self._recording.random
        self.at += random.uniform(0.5, 2)
        for _ in range(keys):
            self.at += pace * random.lognormvariate(0, 0.5)
            at = self.at
            for number, hop in enumerate(self._hops):
                at += self._one_way(hop) if number else 0
                hop.packets.append((at, True, hop.key_bytes))
            self._busy_until = max(at, self._busy_until) + self.shell()
            self._come_back(self._busy_until, extra_bytes=0)
        return self

    def prompt(self, after: float = 0.005) -> "Terminal":
        self.at = self._come_back(max(self.at, self._busy_until) + after, _PROMPT_BYTES)
        return self

    def work(self, commands: int = 4) -> "Terminal":
        for _ in range(commands):
            self.type(self._recording.random.randint(8, 20)).prompt()
        return self

    def close(self) -> None:
        for hop in self._hops:
            if connection := hop.connection:
                for at, from_client, size in sorted(hop.packets):
                    connection.wait_until(at)
                    (connection.send if from_client else connection.answer)(bytes(size))
                connection.close()

    def _come_back(self, at: float, extra_bytes: int) -> float:
        for hop in reversed(self._hops):
            hop.packets.append((at, False, hop.key_bytes + extra_bytes))
            at += self._one_way(hop)
        return at

    def _one_way(self, hop: _Hop) -> float:
        return hop.round_trip / 2 * self._recording.random.gauss(1, _JITTER)


def stepping_stone(recording: Recording, at: float, attacker: Host, stone: Host, target: Host) -> None:
    Terminal(recording, at, attacker).log_in(stone).work(2).log_in(target).work(12).close()
