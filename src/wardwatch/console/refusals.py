"""Turns errors into answers: JSON for programs, and a page for people."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from wardwatch.console import open_pages
from wardwatch.errors import InputError
from wardwatch.store.database import StoreUnavailable
from wardwatch.text import printable

log = logging.getLogger("wardwatch.console")


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/")


def refusal(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if wants_page(request):
        return HTMLResponse(open_pages.error_page(status, printable(message)), status, headers)
    return JSONResponse({"detail": printable(message)}, status, headers)


def store_away(request: Request, error: Exception) -> Response:
    """The cause names a path or a server, and the caller may be a stranger."""
    log.warning("warning: %s", printable(str(error)))
    return refusal(request, 503, "The site's store is away, full or busy. Try again shortly.")


def answer_errors(app: FastAPI) -> None:
    app.add_exception_handler(StoreUnavailable, store_away)

    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> Response:
        return refusal(request, 400, str(error))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return refusal(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer repeats the input, which may hold a password or be no valid JSON.
        problems: list[dict[str, Any]] = [
            {
                "loc": [printable(str(part)) for part in one["loc"]],
                "msg": printable(one["msg"]),
                "type": one["type"],
            }
            for one in error.errors()
        ]
        if wants_page(request):
            field = next(part for part in reversed(problems[0]["loc"]) if not part.isdigit())
            return refusal(request, 422, f"{field}: {problems[0]['msg']}")
        if isinstance(error.body, bytes):  # as curl's -d sends it
            return refusal(request, 415, "Send the body as JSON, with Content-Type: application/json.")
        return JSONResponse({"detail": problems}, 422)
