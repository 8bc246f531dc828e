"""Loads or compiles the kernels before the sensor listens, so that the first attack does not wait for that."""

from io import BufferedReader, BytesIO

from wardwatch.capture.reader import Reading, read_stream
from wardwatch.flows.schema import flow_frame
from wardwatch.flows.source import Packets
from wardwatch.pipeline import Scanner
from wardwatch.settings import Settings
from wardwatch.simulate import attacks, hl7, ward
from wardwatch.simulate.recording import Recording


def warm_up() -> None:
    recording, monitor = Recording(), ward.MONITORS[0]
    attacks.port_scan(recording, 1, ward.INTRUDER, monitor, range(1, 31))
    message = hl7.Sender("MONITOR", "TEST", "UNIT").result(1, 2, {hl7.HEART_RATE: 70})
    hl7.deliver(recording.connect(2, monitor, ward.INTERFACE_ENGINE, hl7.PORT), message)
    scanner, reading = Scanner(Settings(), flows=True, detailed=True), Reading()
    capture = BytesIO(b"".join(recording.records()))
    for traffic in scanner.read(Packets(read_stream(BufferedReader(capture), "", reading), reading)):
        flow_frame(traffic.metered.closed)
    scanner.result({})
