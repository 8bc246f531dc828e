"""Captures in many files, with every kind of state alive across their ends."""

import gzip
from operator import itemgetter

from tests.traffic import ATTACKER, CLIENT, ROUTER, SERVER, host, pcap
from wardwatch.capture.packets import UDP
from wardwatch.simulate import attacks, frames, hl7
from wardwatch.simulate.recording import Recording

MARKER = b"Zq7xKvW"  # in every payload below that the inspector holds on to
HEART_RATE = "147842^MDC_ECG_HEART_RATE^MDC"


def result(number, at, heart_rate=70):
    return hl7.Sender("BED1", patient=MARKER.decode()).result(number, at, {HEART_RATE: heart_rate})


def eventful_minutes():
    recording = Recording()
    monitor = recording.connect(0, CLIENT, SERVER, 2575)
    for number in range(60):
        monitor.wait_until(10 * number)
        if number == 30:
            attacks.rewrite_in_transit(monitor, ATTACKER, result(number, 300, 70), result(number, 300, 75))
        else:
            monitor.send(result(number, monitor.at), segment_bytes=150)
    # One message that takes all the time, a forged segment long before the real one, and a prompt in two parts.
    slow, message = recording.connect(1, host(11), SERVER, 2575), result(1, 1)
    slow.send(message[:150]).send(message[150:], after=590)
    forged = recording.connect(2, host(12), SERVER, 2575).send(result(1, 2))
    forged.send_beside(result(2, 3, 20), host(12).through(ATTACKER), SERVER).send(result(2, 3), after=110)
    login = recording.connect(3, ATTACKER, SERVER, 23).answer(b"login: ").answer(b"Pass", after=1)
    login.answer(b"word: ", after=200).send(MARKER + b"\r").answer(b"Login incorrect " + MARKER)
    recording.add(5, frames.ip(CLIENT, SERVER, UDP, frames.udp_datagram(4000, 5000, bytes(64)), 9, 0x2000))
    recording.add(400, frames.ip(CLIENT, SERVER, UDP, bytes(32), 9, 9))
    attacks.port_scan(recording, 100, ATTACKER, SERVER)
    attacks.ssh_guessing(recording, 150, ATTACKER, SERVER)
    attacks.dns_tunnel(recording, 350, CLIENT, ROUTER, "updates.example")
    return sorted(recording.frames, key=itemgetter(0))


def write_files(folder, timed_frames, count):
    """Equally many packets in each, and every other one gzipped."""
    folder.mkdir(exist_ok=True)
    size = -(-len(timed_frames) // count)
    for number in range(count):
        content = pcap(timed_frames[number * size : (number + 1) * size])
        (folder / f"{number:03}.pcap").write_bytes(gzip.compress(content) if number % 2 else content)
    return folder
