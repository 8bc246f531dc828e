"""Logging in and out."""

import re
import secrets
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import Connection

from wardwatch.console import attempts, open_pages
from wardwatch.console.cookies import KNOWN_BROWSER, SESSION, VISITOR, Cookies
from wardwatch.console.csrf import csrf_token
from wardwatch.console.guard import LOGIN, LOGOUT, client_address, origin_of
from wardwatch.site.accounts import Accounts, decoy_hash, is_password, plain_name
from wardwatch.site.folder import Site
from wardwatch.store import accounts
from wardwatch.store.accounts import Account, Kind
from wardwatch.store.audit import acting_as, record_event

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
_WRONG = "The name or the password is wrong."
_TOO_MANY = f"Too many wrong attempts. Try again in {attempts.WINDOW_MINUTES} minutes."
_STALE_LINK = "This login link has been used, or has expired."

Text = Annotated[str, Form()]


class Login:
    def __init__(self, site: Site, cookies: Cookies) -> None:
        self._site, self._cookies, self._attempts = site, cookies, attempts.Attempts()
        # A password hash takes 64 MB, and guesses made side by side would outrun their count.
        self._one_at_a_time = CapacityLimiter(1)
        decoy_hash()  # made now, or the first unknown name would take twice as long as a known one
        self.router = APIRouter(include_in_schema=False)
        self.router.get(LOGIN)(self.show)
        self.router.post(LOGIN)(self.log_in)
        self.router.post(LOGOUT)(self.log_out)

    def show(
        self, request: Request, page: Annotated[str, Query(alias="next")] = "/", link: str = ""
    ) -> Response:
        if not link:
            return self._form(request, page)
        with self._site.store.reading() as connection:
            found = accounts.find_credential(connection, Kind.link, link)
        if found:
            with self._site.store.writing() as connection:
                account = accounts.find_account(connection, found.account)
                if account and accounts.revoke(connection, digest=found.digest):
                    return self._enter(connection, request, account, page, "with a login link")
        return self._form(request, page, _STALE_LINK, 401)

    async def log_in(
        self,
        request: Request,
        username: Text = "",
        password: Text = "",
        page: Annotated[str, Form(alias="next")] = "/",
    ) -> Response:
        return await to_thread.run_sync(
            self._check, request, username, password, page, limiter=self._one_at_a_time
        )

    def log_out(self, request: Request) -> Response:
        with self._site.store.writing() as connection:
            if accounts.revoke(connection, kind=Kind.session, digest=request.state.credential.digest):
                record_event(connection, "log out")
        response = RedirectResponse(LOGIN, 303)
        self._cookies.set(response, SESSION, "", 0)
        return response

    def _check(self, request: Request, name: str, password: str, page: str) -> Response:
        account, mark = Accounts(self._site).find(name), self._cookies.get(request, KNOWN_BROWSER)
        allowances = attempts.allowances_for(plain_name(name), client_address(request), account, mark)
        if self._attempts.are_spent(allowances):
            return self._form(request, page, _TOO_MANY, 429)
        right = is_password(account, password)
        if not right:
            self._attempts.count_failure(allowances)
        with self._site.store.writing() as connection:
            # The account may have changed while the hash was worked out.
            if right and account and accounts.find_account(connection, account.name) == account:
                return self._enter(connection, request, account, page, "with a password")
            # An unknown name is not kept: it is often a password in the wrong field.
            record_event(connection, "fail to log in", account.name if account else "an unknown name")
        return self._form(request, page, _WRONG, 401)

    def _enter(
        self, connection: Connection, request: Request, account: Account, page: str, how: str
    ) -> Response:
        seconds = self._site.settings.console.session_hours * 3600
        session, _ = accounts.issue(connection, Kind.session, account.name, seconds)
        with acting_as(account.name, origin_of(request)):
            record_event(connection, "log in", detail=how)
        response = RedirectResponse(_own(page), 303)
        self._cookies.set(response, SESSION, session)
        self._cookies.set(response, KNOWN_BROWSER, attempts.new_mark(account), attempts.KNOWN_FOR_SECONDS)
        return response

    def _form(self, request: Request, page: str, error: str | None = None, status: int = 200) -> Response:
        visitor = self._cookies.get(request, VISITOR) or secrets.token_urlsafe()
        response = HTMLResponse(open_pages.login_page(csrf_token(visitor), _own(page), error), status)
        self._cookies.set(response, VISITOR, visitor)
        return response


def _own(page: str) -> str:
    """A login leads to the console's own pages only."""
    return page if _OWN_PAGE.fullmatch(page) else "/"
