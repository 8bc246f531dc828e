"""A small simulated ward, whose devices have hostile names, and a reader of its pages."""

import shutil
from functools import cache
from html.parser import HTMLParser

from tests.traffic import ATTACKER, ROUTER, SERVER, host, outsider
from wardwatch.simulate import announcements, attacks, dicom
from wardwatch.simulate.recording import MIDNIGHT, Recording
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.scanning import scan_site

HOUR, DAY = 3600, 86_400
PUMP, SCANNER, NEWCOMER, CONTROLLER = host(31), host(32), host(33), outsider(7)
MARKUP, FORMULA = '"><svg onload=alert(1)><x-bad>', "=cmd|'/c calc'!A1"
ESCAPES, AE_TITLE = "a\x1b[31m\x9b2J\u202eb", "<x-bad>'&{{7*7}}"
SPELLED_OUT = r"a\x1b[31m\x9b2J\u202eb"


def ordinary_day(day):
    """The pump calls the server every ten minutes, and the scanner once an hour."""
    recording = Recording(day, MIDNIGHT + day * DAY)
    recording.who_has(0, PUMP, ROUTER)
    recording.who_has(0, SCANNER, SERVER)
    recording.add(1, announcements.lldp_frame(PUMP, MARKUP, FORMULA, f"pump {ESCAPES}", capabilities=0x80))
    for at in range(10, DAY, 600):
        recording.connect(at, PUMP, SERVER, 8080).send(bytes(200)).answer(b"thanks").close()
    for at in range(20, DAY, HOUR):
        dicom.release(dicom.associate(recording.connect(at, SCANNER, SERVER, 104), AE_TITLE, "PACS"))
    return recording


def attacked_day():
    recording = ordinary_day(1)
    recording.who_has(2 * HOUR, NEWCOMER, ROUTER)
    recording.add(2 * HOUR, announcements.lldp_frame(NEWCOMER, MARKUP + ESCAPES, "Maker", "Switch"))
    attacks.port_scan(recording, 3 * HOUR, ATTACKER, SCANNER, range(1, 41))
    attacks.beacon(recording, 5 * HOUR, PUMP, CONTROLLER)
    return recording


@cache
def _built(folder):
    folder.mkdir()
    site = Site(folder / "site")
    learn(site, ordinary_day(0).write(folder / "day-1.pcap"))
    return site.folder, scan_site(site, attacked_day().write(folder / "day-2.pcap"))


def scanned_ward(tmp_path_factory):
    """A copy of the site that learned the first day and scanned the second, and that scan."""
    folder, scan = _built(tmp_path_factory.getbasetemp() / "hostile-ward")
    return Site(shutil.copytree(folder, tmp_path_factory.mktemp("ward") / "site")), scan


class Page(HTMLParser):
    """Its `tags` with their attributes, and its `text` with white space evened out."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self._parts = source, [], []
        self.feed(source)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._parts.append(" " * (tag not in ("a", "strong", "time")))

    def handle_data(self, data):
        self._parts.append(data)

    def values(self, *names):
        return [attributes[name] for _, attributes in self.tags for name in names if name in attributes]

    def assert_inert(self):
        assert "x-bad" not in {tag for tag, _ in self.tags}
        assert not [
            name for _, attributes in self.tags for name in attributes if name.startswith(("on", "style"))
        ]
        assert not set(self.source) & set("\x1b\x9b\u202e")
