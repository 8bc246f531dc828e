"""Stands before every route, so that none can be left open by mistake."""

from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wardwatch.console import open_pages
from wardwatch.console.context import User
from wardwatch.console.cookies import SESSION, VISITOR, Cookies
from wardwatch.console.csrf import csrf_token, is_forged
from wardwatch.console.refusals import refusal, store_away, wants_page
from wardwatch.errors import InputError
from wardwatch.site.folder import Site
from wardwatch.store.accounts import Credential, Kind, find_credential
from wardwatch.store.audit import acting_as

LOGIN, LOGOUT, UPLOADS = "/login", "/logout", "/api/uploads"
_READING = ("GET", "HEAD")
_STALE = "This page is out of date, or the request came from another site. Reload the page and try again."


class Guard:
    """Reading needs a login. Anything else needs an analyst and, from a browser, proof of its origin."""

    def __init__(self, app: ASGIApp, site: Site, cookies: Cookies, origin: str) -> None:
        self._app, self._store, self._cookies, self._origin = app, site.store, cookies, origin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        request.state.user = None
        try:
            answer = await self._admit(request)
        except HTTPException as error:
            answer = refusal(request, error.status_code, error.detail, error.headers)
        except InputError as error:
            answer = store_away(request, error)
        except ClientDisconnect:
            return None
        if isinstance(answer, Response):
            return await answer(scope, receive, send)
        name = request.state.user.name if request.state.user else ""
        with acting_as(name, origin_of(request)):
            return await self._app(scope, answer, send)

    async def _admit(self, request: Request) -> Response | Receive:
        """Another answer than the route's, or what the route is to read the body with."""
        path, reading = request.scope["path"], request.method in _READING
        if reading and (path == LOGIN or path in open_pages.LOGIN_ASSETS):
            return request.receive
        if (request.method, path) == ("POST", LOGIN):
            return await self._checked_body(request, self._cookies.get(request, VISITOR))
        credential, cookie = await run_in_threadpool(self._identify, request)
        if credential is None:
            if not wants_page(request):
                raise HTTPException(401, "Log in, or send an API token.", {"WWW-Authenticate": "Bearer"})
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?") if reading else "/"
            return RedirectResponse(LOGIN if wanted == "/" else f"{LOGIN}?{urlencode({'next': wanted})}", 303)
        request.state.credential = credential
        request.state.user = user = User(
            credential.account, credential.role, csrf_token(cookie) if cookie else ""
        )
        if reading:
            return request.receive
        if not user.is_analyst and (request.method, path) != ("POST", LOGOUT):
            raise HTTPException(403, "A viewer can look, but only an analyst can make changes.")
        return await self._checked_body(request, cookie)

    def _identify(self, request: Request) -> tuple[Credential | None, str | None]:
        """With the session's cookie, unless the caller is a program with a token."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        cookie = None if scheme.lower() == "bearer" else self._cookies.get(request, SESSION)
        kind, secret = (Kind.token, token.strip()) if cookie is None else (Kind.session, cookie)
        if not secret:
            return None, cookie
        with self._store.reading() as connection:
            return find_credential(connection, kind, secret), cookie

    async def _checked_body(self, request: Request, cookie: str | None) -> Receive:
        streamed = request.scope["path"] == UPLOADS
        body = b"" if streamed else await request.body()
        if cookie is not None and is_forged(request, cookie, body, self._origin):
            raise HTTPException(403, _STALE)
        unread: list[Message] = [] if streamed else [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        return receive


def origin_of(request: Request) -> str:
    """For the audit trail."""
    credential = getattr(request.state, "credential", None)
    way = f"token {credential.id}" if credential and credential.kind == Kind.token else "console"
    return f"{way} from {client_address(request)}"


def client_address(request: Request) -> str:
    return request.client.host if request.client else "an unknown address"
