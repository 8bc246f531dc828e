"""Where the console may be reached: on loopback, or through TLS of its own or of a declared proxy."""

from ipaddress import ip_address

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from wardwatch.errors import InputError
from wardwatch.settings.console import Console

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def check_exposure(settings: Console) -> None:
    url, secure = settings.url, is_secure(settings)
    if settings.key and not settings.certificate:
        raise InputError("console.key needs console.certificate")
    if not secure and (url or not settings.address.is_loopback):
        raise InputError(
            f"passwords would reach {url or settings.address} unencrypted; under [console] in site.toml, "
            "give a certificate and key, or declare the proxies that end TLS"
        )
    if not url and (settings.proxies or settings.address.is_unspecified):
        raise InputError("under [console] in site.toml, give the url at which browsers reach the console")
    if url and (str(url) != f"{public_origin(settings)}/" or "*" in str(url)):
        raise InputError("console.url is https:// and a host, with or without a port, and has no path")


def is_secure(settings: Console) -> bool:
    return bool(settings.certificate or settings.proxies)


def public_origin(settings: Console) -> str:
    if settings.url:
        return f"https://{settings.url.host}:{settings.url.port}".removesuffix(":443")
    return f"{'https' if is_secure(settings) else 'http'}://{own_host(settings)}:{settings.port}"


def own_host(settings: Console) -> str:
    return f"[{settings.address}]" if settings.address.version == 6 else str(settings.address)


def host_names(settings: Console) -> list[str]:
    """Any other name in a Host header is a stranger's that was pointed at this address."""
    declared = [str(settings.url.host)] if settings.url else []
    return [*_LOOPBACK_NAMES, own_host(settings), *declared]


def behind_proxies(app: ASGIApp, settings: Console) -> ASGIApp:
    """Believes the declared proxies about the client's address, and answers no one else."""
    if not settings.proxies:
        return app
    forwarded = ProxyHeadersMiddleware(app, list(map(str, settings.proxies)))  # type: ignore[arg-type]

    async def from_proxies_only(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or any(
            ip_address(scope["client"][0]) in one for one in settings.proxies
        ):
            await forwarded(scope, receive, send)  # type: ignore[arg-type]
        else:
            await PlainTextResponse(f"The console is at {settings.url}", 403)(scope, receive, send)

    return from_proxies_only


def login_link(origin: str, secret: str) -> str:
    return f"{origin}/login?link={secret}"
