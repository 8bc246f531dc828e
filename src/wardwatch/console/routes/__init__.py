"""The console's pages and API. The guard stands before each, so a route checks no rights of its own."""

from fastapi import APIRouter, Request

from wardwatch.report.rendering import render

ROUTERS: tuple[APIRouter, ...] = ()
LOGIN_ASSETS = (
    "/static/pages.css",
    "/static/console.css",
    "/static/icon.svg",
)  # these answer without a login


def login_page(request: Request, csrf: str, next_page: str, error: str | None) -> str:
    return render("console/login.html", csrf=csrf, next=next_page, error=error)


def error_page(request: Request, status: int, message: str) -> str:
    return render("console/error.html", status=status, message=message)
