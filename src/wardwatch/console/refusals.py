"""Turns errors into answers: JSON for programs, and a page for people."""

from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import request_validation_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from wardwatch.console import open_pages
from wardwatch.errors import InputError
from wardwatch.text import printable


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/")


def refusal(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    if wants_page(request):
        return HTMLResponse(open_pages.error_page(status, printable(message)), status, headers)
    return JSONResponse({"detail": printable(message)}, status, headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> Response:
        return refusal(request, 400, str(error))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return refusal(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if not wants_page(request):
            return await request_validation_exception_handler(request, error)
        problem = error.errors()[0]
        return refusal(request, 422, f"{problem['loc'][-1]}: {problem['msg']}")
