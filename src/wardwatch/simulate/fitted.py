"""Attacks fitted to one real device, in seeded variety, for a site's model to learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address

from wardwatch.capture.packets import ACK, FIN, PSH, RST, SYN, URG
from wardwatch.simulate import payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording

_COMMON_PORTS = (22, 23, 80, 443, 445, 502, 1883, 3389, 6667, 8080)


@dataclass(frozen=True)
class Stage:
    recording: Recording
    at: float
    device: Host

    def between(self, low: float, high: float) -> float:
        """As likely in one order of magnitude as in another."""
        return low * (high / low) ** self.recording.random.random()

    def count(self, low: int, high: int) -> int:
        return round(self.between(low, high))

    def port(self) -> int:
        random = self.recording.random
        return random.choice(_COMMON_PORTS) if random.random() < 0.7 else random.randrange(1, 65536)

    def stranger(self) -> Host:
        random = self.recording.random
        ttl = random.choice((64, 128, 255)) - random.choice((0, 0, 1, random.randrange(25)))
        return Host(str(IPv4Address(0xC6120000 + random.randrange(1, 1 << 17))), "02:00:00:00:00:01", ttl)

    def ends(self) -> tuple[Host, Host]:
        """The attacker and the target, of which the device is either."""
        ends = self.device, self.stranger()
        return ends if self.recording.random.random() < 0.5 else ends[::-1]


def port_scan(stage: Stage) -> None:
    recording, (attacker, target), pause = stage.recording, stage.ends(), stage.between(0.001, 1)
    flags, refuses = (
        recording.random.choice((SYN, SYN, SYN, 0, FIN | PSH | URG)),
        recording.random.random() < 0.5,
    )
    for number in range(stage.count(15, 60)):
        at, port, own_port = stage.at + number * pause, stage.count(1, 65535), recording.free_port(attacker)
        recording.tcp(at, attacker, target, port, flags, own_port)
        if refuses:
            recording.tcp(at + pause / 10, target, attacker, own_port, RST | ACK, port)


def sweep(stage: Stage) -> None:
    recording, port, filler = stage.recording, stage.port(), bytes(stage.recording.random.choice((0, 32, 56)))
    means, pause = recording.random.choice(("ping", "arp", "tcp")), stage.between(0.005, 0.5)
    for number in range(stage.count(15, 40)):
        if means == "arp":
            recording.who_has(stage.at + number * pause, stage.device, stage.stranger(), answered=False)
        elif means == "ping":
            reply = filler if recording.random.random() < 0.3 else None
            recording.ping(stage.at + number * pause, stage.device, stage.stranger(), filler, reply)
        else:
            recording.tcp(stage.at + number * pause, stage.device, stage.stranger(), port, SYN)


def flood(stage: Stage) -> None:
    recording, port, reflected = (
        stage.recording,
        stage.port(),
        stage.recording.random.choice((0, 0, 53, 123, 161, 1900)),
    )
    for number in range(60):
        at = stage.at + number / 2000
        if reflected:
            payload = bytes(stage.count(60, 1400))
            recording.udp(
                at, stage.stranger(), stage.device, stage.count(1024, 65535), payload, src_port=reflected
            )
        else:
            recording.tcp(at, stage.stranger(), stage.device, port, SYN)


def password_guessing(stage: Stage) -> None:
    recording, (attacker, target), pause = stage.recording, stage.ends(), stage.between(0.1, 10)
    port, over_ssh = stage.port(), recording.random.random() < 0.5
    for number in range(stage.count(10, 30)):
        connection = recording.connect(stage.at + number * pause, attacker, target, port)
        if over_ssh:
            payloads.ssh_log_in(connection, refusals=recording.random.randrange(4), accepted=False).close()
        else:
            connection.send(bytes(stage.count(12, 80))).answer(
                bytes(stage.count(4, 60)), after=pause / 20
            ).close()


def beacon(stage: Stage) -> None:
    recording, controller, port, period = (
        stage.recording,
        stage.stranger(),
        stage.port(),
        stage.between(1, 120),
    )
    asked, answered, delay = stage.count(20, 1500), stage.count(20, 8000), stage.between(0.001, 0.3)
    for number in range(stage.count(10, 25)):
        connection = recording.connect(stage.at + number * period, stage.device, controller, port)
        connection.send(bytes(asked + number % 3), after=delay).answer(bytes(answered), after=delay).close()


def tunnel(stage: Stage) -> None:
    recording, far_end, pause = stage.recording, stage.stranger(), stage.between(0.05, 2)
    over_ping, own_port = recording.random.random() < 0.4, recording.free_port(stage.device)
    for number in range(stage.count(80, 300)):
        at, up, down = stage.at + number * pause, bytes(stage.count(40, 280)), bytes(stage.count(60, 900))
        if over_ping:
            recording.ping(at, stage.device, far_end, up, down)
        else:
            recording.udp(at, stage.device, far_end, 53, up, down, own_port)


ATTACKS: dict[str, tuple[Callable[[Stage], None], ...]] = {
    "scan": (port_scan, sweep),
    "flood": (flood,),
    "brute-force": (password_guessing,),
    "beacon": (beacon,),
    "tunnel": (tunnel,),
}
