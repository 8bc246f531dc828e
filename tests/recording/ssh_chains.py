"""Records people typing through real OpenSSH: chains of one to four hops, slow links and slow shells.

    sudo nice -n -10 python3 -m tests.recording.ssh_chains FOLDER --seeds 1000 1160

Each seed gives SEED.json, which says what was recorded, and three captures: the first link at the client's
end (SEED-client.pcap) and at the server's (SEED-server.pcap), and both links of the first server (SEED-both.pcap).
"""

import argparse
import json
import math
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

from tests.recording import slow_shell
from tests.recording.namespaces import Delay, Host, Network
from tests.recording.openssh import PROMPT, OpenSsh, Typist

_COMMANDS = (
    *(
        "ls -l /usr/share",
        "uptime",
        "df -h /run",
        "cat /etc/os-release",
        "echo checking the queue",
        "date -u",
    ),
    *("ls /usr/bin | head -40", "id", "sleep 1; echo done", "uname -sr", "cd /usr/lib; ls", "seq 1 2000"),
    *("grep -c . /etc/services", "history | tail -3", "for n in 1 2 3; do echo $n; sleep 0.3; done"),
)
_CIPHERS = ("chacha20-poly1305@openssh.com", "aes256-gcm@openssh.com", "aes128-ctr")
_MACS = ("umac-64-etm@openssh.com", "hmac-sha2-256", "hmac-sha2-512-etm@openssh.com")
_CHAINS = ("typed", "typed", "typed", "nested", "jump")
_DIRECT = ("plain", "slow link", "changing link", "slow shell", "slow shell", "slow program")
_SECONDS_BETWEEN_STARTS = 0.7  # key exchanges that all came at once would delay each other's packets


@dataclass(frozen=True)
class Link:
    round_trip: float  # seconds
    jitter: float  # as a share of the delay
    stalls: float  # the share of packets that a queue holds up for 20 to 300 ms
    loss: float
    slower_after: float = math.inf  # seconds until a longer route is taken

    def delay(self, random: Random) -> Delay:
        start, detour = time.monotonic(), random.uniform(0.005, 0.075)

        def seconds() -> float | None:
            if random.random() < self.loss:
                return None
            stall = random.uniform(0.02, 0.3) * (random.random() < self.stalls)
            rerouted = time.monotonic() - start > self.slower_after
            return self.round_trip / 2 * max(0.2, random.gauss(1, self.jitter)) + stall + detour * rerouted

        return seconds


@dataclass(frozen=True)
class Session:
    seed: int
    # A chain is `typed` hop by hop, `nested` in one command line, or made with `ssh -J` (`jump`).
    # A `slow shell` is slow from the login on; a `slow program` is the same, started later.
    style: str
    links: list[Link]
    slowness: tuple[str, float, float]  # the arguments of slow_shell.py
    keys: int  # typed at the last host

    @classmethod
    def drawn(cls, seed: int, hop_delays: tuple[float, float], stall_factor: float) -> "Session":
        """Even seeds are direct connections, and odd seeds are chains."""
        random = Random(seed)

        def between(low: float, high: float) -> float:
            return round(math.exp(random.uniform(math.log(low), math.log(high))), 5)

        def link(low: float, high: float, slower_after: float = math.inf) -> Link:
            troubles = random.choice((0, 0.01, 0.04)) * stall_factor, random.choice((0, 0, 0.005))
            return Link(between(low, high), between(0.02, 0.2), *troubles, slower_after)

        styles = _CHAINS if seed % 2 else _DIRECT
        style = styles[seed // 2 % len(styles)]
        if style == "slow link":
            links = [link(0.1, 0.6)]
        else:
            links = [link(0.001, 0.08, random.uniform(8, 20) if style == "changing link" else math.inf)]
        if seed % 2:
            links += [link(*hop_delays) for _ in range(1 if style == "jump" else random.randint(1, 3))]
        start_seconds = random.choice((0, between(0.05, 1)))
        slowness = random.choice(list(slow_shell.MANNERS)), between(0.01, 0.2), start_seconds
        return cls(seed, style, links, slowness, random.randint(60, 160))


def record(session: Session, programs: Path, folder: Path) -> None:
    random = Random(f"use {session.seed}")
    port = random.choice((22, 22, 2222))
    settings = f"Port {port}\nCiphers {random.choice(_CIPHERS)}\nMACs {random.choice(_MACS)}\n"
    settings += random.choice(("", "", "PubkeyAuthentication no"))
    slow = f"python3 ~/slow_shell.py {' '.join(map(str, session.slowness))}"
    profile = f"exec {slow}" if session.style == "slow shell" else f"alias console='{slow}'"
    with tempfile.TemporaryDirectory() as scratch, Network() as network:
        openssh = OpenSsh(programs, Path(scratch), settings, profile)
        shutil.copy(slow_shell.__file__, scratch)
        hosts = [network.host() for _ in range(len(session.links) + 1)]
        openssh.furnish(hosts[0])
        for (near, far), link in zip(pairwise(hosts), session.links, strict=True):
            network.link(near, far, link.delay(Random(random.random())))
            openssh.serve(far, port, f"PrintMotd={random.choice(('yes', 'no'))}")
        network.capture(hosts[0], folder / f"{session.seed}-client.pcap")
        network.capture(hosts[1], folder / f"{session.seed}-server.pcap", toward=hosts[0])
        network.capture(hosts[1], folder / f"{session.seed}-both.pcap")
        _use(session, openssh, hosts, random)
    (folder / f"{session.seed}.json").write_text(json.dumps(asdict(session)))


def _use(session: Session, openssh: OpenSsh, hosts: list[Host], random: Random) -> None:
    first, *further = (host.address for host in hosts[1:])
    arguments: list[object] = ["-t", first]
    if session.style == "jump":
        arguments = ["-J", first, *further]
    elif session.style == "nested":
        arguments += [word for address in further for word in openssh.nested_client("-t", address)]
    typist = Typist(openssh.client(hosts[0], *arguments), random, pace=random.uniform(0.09, 0.25))
    typist.log_in()
    steps = {"typed": [f"ssh {address}" for address in further], "slow program": ["console"]}
    entered = steps.get(session.style, [])
    for command in entered:
        _work(typist, random, keys=random.choice((0, 10, 30)))
        typist.type(command)
        typist.log_in()
    _work(typist, random, session.keys)
    for _ in entered:
        typist.type("exit")
        typist.wait_for(PROMPT)
    typist.type("exit")
    typist.finish()


def _work(typist: Typist, random: Random, keys: int) -> None:
    while keys > 0:
        command = random.choice(_COMMANDS)
        typist.type(command)
        typist.wait_for(PROMPT)
        keys -= len(command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, required=True, metavar=("FIRST", "END"))
    parser.add_argument("--chains-only", action="store_true")
    parser.add_argument(
        "--hop-ms", type=float, nargs=2, default=(10, 150), help="round trips of further hops"
    )
    parser.add_argument("--openssh", type=Path, default=Path("/usr"), help="the folder above bin/ssh")
    parser.add_argument(
        "--stall-factor", type=float, default=1, help="0.15 offsets the packets that chaff adds"
    )
    parser.add_argument("--at-once", type=int, default=60)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    hop_delays = options.hop_ms[0] / 1000, options.hop_ms[1] / 1000
    with ProcessPoolExecutor(options.at_once) as pool:
        jobs = {}
        for seed in range(*options.seeds):
            if seed % 2 or not options.chains_only:
                jobs[seed] = pool.submit(
                    record,
                    Session.drawn(seed, hop_delays, options.stall_factor),
                    options.openssh,
                    options.folder,
                )
                time.sleep(_SECONDS_BETWEEN_STARTS)
    failures = [f"{seed}: {job.exception()}" for seed, job in jobs.items() if job.exception()]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
