"""Records benign use of real clinical stacks between hosts in network namespaces, as the parsers' fixtures.

Needs root, Mosquitto with its clients, and the `recording` extra:

    python -m tests.recording.record_protocols [NAME...]
"""

import gzip
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.recording import clinical_stacks, made_up
from tests.recording.namespaces import Host, Network

FOLDER = Path(__file__).parents[1] / "protocols" / "recordings"
NAMES = ("hl7", "dicom", "sdc", "coap", "mqtt")
_TCP_PORTS = {"hl7": clinical_stacks.HL7_PORT, "dicom": clinical_stacks.DICOM_PORT}
_MQTT_PORT = 18830


def converse(name: str, client: Host, server: Host) -> None:
    program = sys.executable, "-m", clinical_stacks.__name__
    server.start(*program, f"{name}_server", server.address, client.address)
    if name in _TCP_PORTS:
        server.wait_for_port(_TCP_PORTS[name])
    client.run(*program, f"{name}_client", client.address, server.address)


def converse_over_mqtt(client: Host, server: Host, scratch: Path) -> None:
    """A historian reads everything, while a device publishes in each version and at each quality of service."""
    (scratch / "broker.conf").write_text(
        f"listener {_MQTT_PORT} 0.0.0.0\nallow_anonymous true\nlog_type none\n"
    )
    server.start("mosquitto", "-c", scratch / "broker.conf")
    server.wait_for_port(_MQTT_PORT)
    log_in = "-h", server.address, "-p", _MQTT_PORT, "-u", made_up.USER, "-P", made_up.PASSWORD
    historian = client.start(
        "mosquitto_sub",
        *log_in,
        "-V",
        "5",
        "-c",
        "-i",
        "historian",
        "-t",
        "#",
        "-C",
        3,
        stdout=subprocess.DEVNULL,
    )
    time.sleep(1)
    for quality, version in enumerate(("31", "311", "5")):
        payload = f'{{"patient": "{made_up.FAMILY_NAME}", "hr": {made_up.HEART_RATE}, "n": {quality}}}'
        properties = ("-D", "publish", "user-property", "bed", made_up.BED) * (version == "5")
        topic = f"ward/{made_up.RECORD_NUMBER}/vitals"
        client.run(
            "mosquitto_pub", *log_in, "-V", version, "-q", quality, "-t", topic, "-m", payload, *properties
        )
    historian.wait(30)


def record(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder) / "capture.pcap"
        with Network() as network:
            client, server = network.host(), network.host()
            network.link(client, server, delay=lambda: 0.001)
            network.capture(client, capture)
            if name == "mqtt":
                converse_over_mqtt(client, server, Path(folder))
            else:
                converse(name, client, server)
            time.sleep(0.2)
        (FOLDER / f"{name}.pcap.gz").write_bytes(gzip.compress(capture.read_bytes(), mtime=0))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or NAMES:
        record(name)
