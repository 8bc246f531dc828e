"""Reads captures into what the parsers make of them, and takes conversations apart to send them again."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from tests.traffic import CLIENT, SERVER
from wardwatch.addresses import address_text
from wardwatch.capture.packets import SYN, TCP, Fate
from wardwatch.capture.timeline import Timeline
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.meter import Meter
from wardwatch.flows.traffic import observe
from wardwatch.protocols.messages import App, Exposure, Fact, Kind, Role
from wardwatch.simulate.recording import Recording

RECORDINGS = Path(__file__).parent / "recordings"
_FLOWS = 1024


class Reading:
    def __init__(self, path):
        frames, statements = [], []
        meter = Meter(activity=False, closed=False, capacity=_FLOWS)
        for traffic in observe(Timeline([path], None), meter, Inspector(_FLOWS, 4096)):
            frames.append(traffic.messages(*Kind).collect().to_dicts())
            statements.append(traffic.inspected.statements.copy())
        self.messages = [row | {"src": address_text(row["src"])} for frame in frames for row in frame]
        self.statements = np.concatenate(statements)

    def of(self, kind):
        return [message for message in self.messages if message["kind"] == kind]

    def texts(self, fact):
        return {message["text"] for message in self.of(Kind.FACT) if message["code"] == fact}

    def facts(self, address):
        """Each is a Role, an Exposure's name, or a Fact with its text."""
        own = [message for message in self.of(Kind.FACT) if message["src"] == address]
        told = {Role(m["value"]) if m["code"] == Fact.ROLE else (Fact(m["code"]), m["text"]) for m in own}
        return told | {Exposure(m["code"]).name for m in self.of(Kind.IN_THE_CLEAR) if m["src"] == address}

    @property
    def apps(self):
        return {App(message["app"]) for message in self.messages} - {App.UNKNOWN}

    @property
    def gist(self):
        """All that must not depend on how the streams were cut."""
        told = [m for m in self.messages if m["kind"] not in (Kind.SIGHTING, Kind.MQTT_PUBLISH)]
        return (
            sorted((m["src"], m["kind"], m["code"], m["value"], m["text"]) for m in told),
            sum(message["value"] for message in self.of(Kind.MQTT_PUBLISH)),
            self.statements[["said", "marks"]].tolist(),
            [_pattern(self.statements[digest]) for digest in ("subject", "content", "patient")],
        )


def _pattern(digests):
    """Which of them are equal, since the digests themselves differ from run to run."""
    first = {}
    return [first.setdefault(digest, len(first)) for digest in digests.tolist()]


def conversations(path):
    """Each TCP connection as its server's port and its turns: whether the client speaks, and the bytes."""
    found, seen = {}, set()
    for data, packets in Timeline([path], None):
        for packet in packets[(packets["protocol"] == TCP) & (packets["fate"] == Fate.USED)]:
            ports, start = (int(packet["src_port"]), int(packet["dst_port"])), packet["payload_start"]
            payload = data[start : start + packet["payload_captured"]].tobytes()
            if payload or packet["flags"] == SYN:
                client, server, turns = found.setdefault(frozenset(ports), (*ports, []))
                if payload and (ports, packet["seq"]) not in seen:
                    seen.add((ports, packet["seq"]))
                    turns.append((ports == (client, server), payload))
    return [
        (port, [(side, b"".join(part for _, part in run)) for side, run in groupby(turns, itemgetter(0))])
        for _, port, turns in found.values()
    ]


def spoken(folder, *turns, port=4000):
    """A reading of one connection, in which the client and the server take turns."""
    recording = Recording()
    connection = recording.connect(0, CLIENT, SERVER, port)
    for number, turn in enumerate(turns):
        (connection.answer if number % 2 else connection.send)(turn)
    return written(folder, recording)


def written(folder, recording):
    return Reading(recording.write(folder / "capture.pcap"))
