"""Days of a simulated site: four sensors publish to a broker and call their maker's cloud."""

from tests.traffic import ROUTER, SERVER, host, outsider
from wardwatch.simulate import payloads
from wardwatch.simulate.recording import MIDNIGHT, Recording

HOUR, DAY = 3600, 86_400
SENSORS = [host(number) for number in range(31, 35)]
SENSOR, OTHER = SENSORS[:2]


def ordinary(day, sensors=SENSORS, hours=24):
    recording = Recording(day, MIDNIGHT + day * DAY)
    for number, sensor in enumerate(sensors):
        recording.who_has(number, sensor, ROUTER)
        session = payloads.mqtt_log_in(recording.connect(number + 1, sensor, SERVER, 1883), f"s{number}")
        for at in range(60, hours * HOUR, 120):
            session.wait_until(at).send(payloads.mqtt_publish("t", b"%d" % at))
        for at in range(100, hours * HOUR, HOUR):
            cloud = outsider(recording.random.randrange(1 << 24))
            recording.udp(
                at, sensor, ROUTER, 53, *payloads.dns_exchange(at, "api.maker.example", 1, cloud.packed)
            )
            call(recording, at + 1, sensor, cloud, 443, recording.random.randrange(500, 3000))
    return recording


def call(recording, at, source, target, port, size=100):
    recording.connect(at, source, target, port).send(bytes(size)).answer(b"thanks").close()


def beacon(recording, peer):
    for number in range(40):
        call(recording, 5 * HOUR + 60 * number, SENSOR, peer, 443)
