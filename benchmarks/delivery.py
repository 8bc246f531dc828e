"""How fast alarms go from the store to a file and to syslog on loopback, and what an idle output costs."""

import socketserver
import tempfile
import time
from dataclasses import replace
from threading import Thread

from wardwatch.detectors.finding import Severity
from wardwatch.outputs.courier import Courier
from wardwatch.outputs.dispatcher import POLL_SECONDS
from wardwatch.outputs.formats.registry import FORMATS
from wardwatch.outputs.records import sample_alert
from wardwatch.settings.outputs import Output
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep

ALARMS, LOOKS = 10_000, 200


class Drain(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.rfile.read()


def main() -> None:
    sample = replace(sample_alert("main", "sensor").incident, kind="scan", severity=Severity.MEDIUM)
    with tempfile.TemporaryDirectory() as folder, socketserver.TCPServer(("127.0.0.1", 0), Drain) as receiver:
        Thread(target=receiver.serve_forever, daemon=True).start()
        site = Site(folder)
        keep(site, Results([replace(sample, id=f"{n:012x}", subject=str(n)) for n in range(ALARMS)]))
        places = [{"format": name, "file": name} for name in FORMATS]
        places.append({"format": "cef", "url": f"tcp://127.0.0.1:{receiver.server_address[1]}"})
        for place in places:
            courier = Courier(site, Output(max_per_minute=1_000_000, **place), "")
            started, cpu = time.perf_counter(), time.process_time()
            courier.deliver()
            assert courier.delivered == ALARMS
            rate, each = ALARMS / (time.perf_counter() - started), (time.process_time() - cpu) / ALARMS
            kind = courier.output.address.scheme
            print(
                f"{place['format']} to {kind}: {rate:,.0f} records a second, {each * 1e6:.0f} µs of CPU each"
            )
        cpu = time.process_time()
        for _ in range(LOOKS):
            courier.deliver_batch()
        print(f"an idle output: {(time.process_time() - cpu) / LOOKS / POLL_SECONDS:.1%} of a core")


if __name__ == "__main__":
    main()
