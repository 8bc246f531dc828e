"""Puts the console together: its routes, and the checks that every request passes first."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from wardwatch import report
from wardwatch.console import routes, uploads
from wardwatch.console.cookies import Cookies
from wardwatch.console.exposure import behind_proxies, check_exposure, host_names, is_secure, public_origin
from wardwatch.console.guard import UPLOADS, Guard
from wardwatch.console.headers import SecurityHeaders
from wardwatch.console.login import Login
from wardwatch.console.refusals import answer_errors
from wardwatch.settings.console import Console
from wardwatch.site.folder import Site

MAX_BODY_BYTES = 1 << 16
# Only describes the API: the guard does the checking.
_TOKEN = HTTPBearer(scheme_name="token", description="From `wardwatch users token`.", auto_error=False)


def create_app(site: Site, settings: Console | None = None) -> FastAPI:
    """`settings` take the place of the site's own."""
    settings = settings or site.settings.console
    check_exposure(settings)
    cookies = Cookies(is_secure(settings), settings.port)
    app = FastAPI(
        title="Wardwatch",
        version=version("wardwatch"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # both viewers load their scripts from outside
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(_TOKEN)],
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        middleware=[
            Middleware(SecurityHeaders, cookies.secure),
            Middleware(behind_proxies, settings),
            Middleware(TrustedHostMiddleware, host_names(settings), www_redirect=False),
            Middleware(_limit_bodies),
            Middleware(Guard, site, cookies, public_origin(settings)),
        ],
    )
    app.state.site, app.state.uploads = site, uploads.Uploads()
    answer_errors(app)
    for router in (Login(site, cookies).router, *routes.ROUTERS):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(report.__file__).with_name("static"), check_dir=False))
    return app


def _limit_bodies(app: ASGIApp) -> ASGIApp:
    """An upload has a limit of its own."""
    limited = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if scope.get("path") == UPLOADS else limited)(scope, receive, send)

    return choose
