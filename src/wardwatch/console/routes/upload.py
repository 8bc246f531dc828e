"""The pages around an upload, which itself goes to the API."""

from fastapi import Response

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.answers import CurrentPage, download, page_router
from wardwatch.console.uploads import HELD_SECONDS, CurrentUpload
from wardwatch.report.scan_report import report_html, scan_parts

router = page_router()


@router.get("/upload")
def upload_form(page: CurrentPage, site: CurrentSite) -> Response:
    return page("upload", megabytes=site.settings.console.upload_megabytes)


@router.get("/uploads/{upload_id}")
def upload_result(page: CurrentPage, site: CurrentSite, upload: CurrentUpload) -> Response:
    parts = scan_parts(upload.result(), site if upload.keep else None)
    return page(
        "uploaded", standalone=True, upload=upload, names=[upload.name], minutes=HELD_SECONDS // 60, **parts
    )


@router.get("/uploads/{upload_id}/report.html")
def upload_report(site: CurrentSite, upload: CurrentUpload) -> Response:
    report = report_html(upload.result(), [upload.name], site if upload.keep else None)
    return download("wardwatch-report.html", "text/html", report)
