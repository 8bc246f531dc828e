"""Scans a capture while it is being uploaded, and holds the result for a short while."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import Reading, read_stream
from wardwatch.console.context import CurrentUser
from wardwatch.console.upload_stream import Body, unpacked
from wardwatch.flows.source import Packets, Source
from wardwatch.pipeline import Scan, Scanner
from wardwatch.site.folder import Site
from wardwatch.site.scanning import baseline_detector, scan_site
from wardwatch.store.audit import record_event

AT_ONCE, MAX_HELD, HELD_SECONDS = 2, 10, 1800

State = Literal["scanning", "done", "failed"]


@dataclass
class Upload:
    id: str
    name: str
    keep: bool
    total_bytes: int | None
    body: Body = field(repr=False)
    state: State = "scanning"
    packets: int = 0
    error: str | None = None
    scan: Scan | None = None
    ended: float = float("inf")

    @property
    def bytes_read(self) -> int:
        return self.body.received

    def result(self) -> Scan:
        if self.scan is None:
            raise HTTPException(409, self.error or "The scan has not ended.")
        return self.scan


class Uploads:
    """By their owner and id. Used from the event loop only."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str], Upload] = {}

    def find(self, owner: str, upload_id: str) -> Upload | None:
        latest = sorted(self._held.items(), key=lambda held: -held[1].ended)[:MAX_HELD]
        self._held = {key: one for key, one in latest if time.monotonic() < one.ended + HELD_SECONDS}
        return self._held.get((owner, upload_id))

    def add(self, owner: str, upload: Upload) -> None:
        if self.find(owner, upload.id):
            raise HTTPException(409, "An earlier upload has that id.")
        if sum(one.state == "scanning" for one in self._held.values()) >= AT_ONCE:
            raise HTTPException(429, f"{AT_ONCE} captures are being scanned. Try again when one is done.")
        self._held[owner, upload.id] = upload


async def _upload(request: Request, user: CurrentUser, upload_id: str) -> Upload:
    upload = request.app.state.uploads.find(user.name, upload_id)
    if upload is None:
        raise HTTPException(
            404, f"There is no such upload. A result is held for {HELD_SECONDS // 60} minutes."
        )
    return upload


CurrentUpload = Annotated[Upload, Depends(_upload)]


def scan_upload(site: Site, upload: Upload) -> Scan:
    reading = Reading()

    def batches() -> Iterator[PacketBatch]:
        for batch in read_stream(unpacked(upload.body), upload.name, reading):
            upload.packets += len(batch.packets)
            yield batch

    # Recorded first, so that nothing enters the site without a trace. A file's name may name a patient.
    with site.store.writing() as connection:
        record_event(connection, "upload capture", upload.id, "into the site" if upload.keep else "not kept")
    source = Packets(batches(), reading)
    return scan_site(site, source) if upload.keep else _scan_apart(site, source)


def _scan_apart(site: Site, source: Source) -> Scan:
    """Against the site's settings and baseline, keeping nothing."""
    scanner = Scanner(site.settings, baseline=baseline_detector(site), flows=True, detailed=True)
    for _ in scanner.read(source):
        pass
    return scanner.result(site.assets())
