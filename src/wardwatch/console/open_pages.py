"""The pages that someone who is not logged in may get, and their files."""

from wardwatch.report.rendering import render

LOGIN_ASSETS = ("/static/pages.css", "/static/console.css", "/static/icon.svg")


def login_page(csrf: str, next_page: str, error: str | None) -> str:
    return render("console/login.html", csrf=csrf, next=next_page, error=error)


def error_page(status: int, message: str) -> str:
    return render("console/error.html", status=status, message=message)
