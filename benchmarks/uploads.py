"""How fast the console scans an upload, refuses a hostile one, and checks a login. The traffic is simulated."""

import gzip
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx2

from wardwatch.console.server import running
from wardwatch.pipeline import scan
from wardwatch.simulate import ward
from wardwatch.simulate.recording import Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.folder import Site


def seconds(work: Callable[[], object], times: int = 3) -> float:
    work()
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def bomb(capture: bytes) -> bytes:
    """A capture's header, and 10 GB of empty packets."""
    length = (1500).to_bytes(4, "little")
    packets = (capture[24:32] + length + length + bytes(1500)) * 6600
    return gzip.compress(capture[:24]) + gzip.compress(packets) * 1000


def measure(client: httpx2.Client, path: Path) -> None:
    def upload(content: bytes, status: int = 200) -> Callable[[], None]:
        def send() -> None:
            answer = client.post("/api/uploads", content=content)
            assert answer.status_code == status, answer.text

        return send

    capture = path.read_bytes()
    for title, work in (
        (f"scan of a ward's day, {len(capture) / 1e6:.0f} MB, from a file", lambda: scan(path, peers=True)),
        ("the same as an upload", upload(capture)),
        ("the same, gzipped", upload(gzip.compress(capture, 1))),
        ("refusing a gzip bomb of 10 GB", upload(bomb(capture), 413)),
        ("a request that only checks its token", lambda: client.get("/api/uploads/none")),
    ):
        print(f"{title}: {seconds(work) * 1000:,.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        day, site = Recording(), Site(Path(scratch) / "site")
        ward.ordinary_day(day)
        accounts = Accounts(site)
        accounts.add("benchmark", "analyst", None)
        headers = {"Authorization": f"Bearer {accounts.new_token('benchmark')[0]}"}
        with (
            running(site, port=0) as url,
            httpx2.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as client,
        ):
            measure(client, day.write(Path(scratch) / "day.pcap"))


if __name__ == "__main__":
    main()
