"""The console's pages and API. The guard stands before each, so a route checks no rights of its own."""

from html import escape

from fastapi import APIRouter, Request

ROUTERS: tuple[APIRouter, ...] = ()
LOGIN_ASSETS = ("/static/console.css", "/static/icon.svg")  # these answer without a login


def login_page(request: Request, csrf: str, next_page: str, error: str | None) -> str:
    return (
        f'<form method="post" action="/login"><p>{escape(error or "")}</p>'
        f'<input type="hidden" name="csrf" value="{csrf}"><input type="hidden" name="next" value="{escape(next_page)}">'
        '<input name="username"><input name="password" type="password"><button>Log in</button></form>'
    )


def error_page(request: Request, status: int, message: str) -> str:
    return f"<h1>{status}</h1><p>{escape(message)}</p>"
