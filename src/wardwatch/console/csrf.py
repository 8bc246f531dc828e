"""Tells a request that one of the console's pages made from one that another site made the browser send."""

from hashlib import sha256
from urllib.parse import parse_qs

from fastapi import Request
from itsdangerous import Signer

HEADER, FIELD = "X-CSRF-Token", "csrf"
_FORM = "application/x-www-form-urlencoded"


def csrf_token(cookie: str) -> str:
    return _signer(cookie).get_signature(FIELD).decode()


def is_forged(request: Request, cookie: str, body: bytes, own_origin: str) -> bool:
    """`own_origin` is the console's declared one, which a proxy may hide from the request."""
    headers = request.headers
    if "origin" in headers and headers["origin"] not in (
        own_origin,
        f"{request.url.scheme}://{request.url.netloc}",
    ):
        return True
    token = headers.get(HEADER)
    if token is None and headers.get("content-type", "").startswith(_FORM):
        token = parse_qs(body.decode("latin-1")).get(FIELD, [""])[0]
    return not (cookie and token and _signer(cookie).verify_signature(FIELD, token))


def _signer(cookie: str) -> Signer:
    return Signer(cookie, salt=FIELD, digest_method=sha256)
