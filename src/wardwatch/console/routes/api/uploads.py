"""Takes a capture, and tells its progress and result."""

import secrets
import time
from typing import Annotated

from fastapi import HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.api.documents import ScanResult, UploadStatus
from wardwatch.console.routes.api.routing import api_router
from wardwatch.console.upload_stream import Body, TooLargeError, check_size
from wardwatch.console.uploads import CurrentUpload, Upload, scan_upload
from wardwatch.errors import InputError
from wardwatch.incidents.json_report import json_report
from wardwatch.store.database import StoreUnavailable
from wardwatch.text import printable

_BINARY_BODY = {"content": {"application/octet-stream": {}}, "required": True}

router = api_router("uploads")


@router.post("/uploads", openapi_extra={"requestBody": _BINARY_BODY})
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
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the capture as the whole body, as curl -T does, and not as a form.")
    limit = site.settings.console.upload_megabytes << 20
    length = int(request.headers["content-length"]) if "content-length" in request.headers else None
    upload = Upload(
        upload_id or secrets.token_hex(8), printable(name), keep, length, Body(request.receive, limit)
    )
    request.app.state.uploads.add(user.name, upload)
    try:
        check_size(length or 0, limit)
        upload.scan = await run_in_threadpool(scan_upload, site, upload)
    except StoreUnavailable:
        raise
    except InputError as error:
        upload.error = printable(str(error))
        raise HTTPException(413 if isinstance(error, TooLargeError) else 400, upload.error) from None
    finally:
        upload.state, upload.ended = "done" if upload.scan else "failed", time.monotonic()
    return UploadStatus.model_validate(upload)


@router.get("/uploads/{upload_id}")
async def upload_status(upload: CurrentUpload) -> UploadStatus:
    """How far one of your uploads has come."""
    return UploadStatus.model_validate(upload)


@router.get("/uploads/{upload_id}/result", response_model=ScanResult)
def upload_result(upload: CurrentUpload) -> Response:
    """The document that `wardwatch scan --format json` prints."""
    scan = upload.result()
    return Response(json_report(scan.summary, scan.devices, scan.incidents), media_type="application/json")
