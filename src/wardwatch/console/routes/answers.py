"""The kinds of answer that routes give."""

import json
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from wardwatch.report.rendering import render


def page_router() -> APIRouter:
    return APIRouter(include_in_schema=False)


class Page:
    """Renders a page of the console for the one who asked."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def __call__(self, name: str, **context: Any) -> HTMLResponse:
        request = self._request
        common = {"user": request.state.user, "network": request.app.state.site.network, "url": self._url}
        return HTMLResponse(render(f"console/{name}.html", **common, **context))

    def _url(self, **changes: Any) -> str:
        """This page with other parameters, from its first row. None takes a parameter away."""
        changes = {"offset": None, "decision": None} | changes
        kept = [
            pair for pair in self._request.query_params.multi_items() if pair[0] not in changes and pair[1]
        ]
        query = urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])
        return f"{quote(self._request.url.path, safe='/:')}?{query}".removesuffix("?")


async def _page(request: Request) -> Page:
    return Page(request)


CurrentPage = Annotated[Page, Depends(_page)]


class AsciiJson(JSONResponse):
    """With nothing but ASCII, so that no name from the network can drive the terminal that prints it."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def see(path: str, **parameters: Any) -> RedirectResponse:
    """After a form, so that reloading does not send it again."""
    return RedirectResponse(f"{path}?{urlencode(parameters)}".removesuffix("?"), 303)


def download(name: str, media_type: str, content: str) -> Response:
    disposition = f'attachment; filename="{quote(name.replace(":", "-"), safe="")}"'
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
