"""Scans a capture while it is being uploaded, and holds the result for a short while."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import Reading, read_stream
from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.guard import UPLOADS
from wardwatch.console.upload_stream import Body, TooLargeError, check_size, unpacked
from wardwatch.errors import InputError
from wardwatch.flows.source import Packets, Source
from wardwatch.incidents.json_report import json_report
from wardwatch.pipeline import Scan, Scanner
from wardwatch.site.folder import Site
from wardwatch.site.scanning import baseline_detector, scan_site
from wardwatch.store.audit import record_event
from wardwatch.store.database import StoreUnavailable
from wardwatch.text import printable

AT_ONCE, MAX_HELD, HELD_SECONDS = 2, 10, 1800
_BINARY_BODY = {"content": {"application/octet-stream": {}}, "required": True}

State = Literal["scanning", "done", "failed"]
router = APIRouter(prefix=UPLOADS, tags=["uploads"])


class UploadStatus(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    keep: bool
    state: State
    bytes_read: int
    total_bytes: int | None
    packets: int
    error: str | None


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


@router.post("", openapi_extra={"requestBody": _BINARY_BODY})
async def upload_capture(
    request: Request,
    site: CurrentSite,
    user: CurrentUser,
    name: Annotated[str, Query(min_length=1, max_length=255, description="What to call it.")] = "capture",
    keep: Annotated[bool, Query(description="Add its devices and incidents to the site.")] = False,
    upload_id: Annotated[
        str | None,
        Query(alias="id", pattern="^[A-Za-z0-9-]{8,64}$", description="To follow its progress by."),
    ] = None,
) -> UploadStatus:
    """Scan the request's body, a pcap or pcapng file, gzipped or not. Answers when the scan has ended."""
    limit = site.settings.console.upload_megabytes << 20
    length = int(request.headers["content-length"]) if "content-length" in request.headers else None
    upload = Upload(
        upload_id or secrets.token_hex(8), printable(name), keep, length, Body(request.receive, limit)
    )
    request.app.state.uploads.add(user.name, upload)
    try:
        check_size(length or 0, limit)
        upload.scan = await run_in_threadpool(_scan, site, upload)
    except StoreUnavailable:
        raise
    except InputError as error:
        upload.error = printable(str(error))
        raise HTTPException(413 if isinstance(error, TooLargeError) else 400, upload.error) from None
    finally:
        upload.state, upload.ended = "done" if upload.scan else "failed", time.monotonic()
    return UploadStatus.model_validate(upload)


@router.get("/{upload_id}")
async def upload_status(upload: CurrentUpload) -> UploadStatus:
    """How far one of your uploads has come."""
    return UploadStatus.model_validate(upload)


@router.get("/{upload_id}/result")
def upload_result(upload: CurrentUpload) -> Response:
    """The document that `wardwatch scan --format json` prints."""
    if upload.scan is None:
        raise HTTPException(409, upload.error or "The scan has not ended.")
    report = json_report(upload.scan.summary, upload.scan.devices, upload.scan.incidents)
    return Response(report, media_type="application/json")


def _scan(site: Site, upload: Upload) -> Scan:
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
