"""Who may use a site's console. Every change goes into the audit trail."""

import re
import secrets
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from wardwatch.errors import InputError
from wardwatch.site.folder import Site
from wardwatch.store import accounts
from wardwatch.store.accounts import Account, Credential, Kind, Role
from wardwatch.store.audit import record_event
from wardwatch.text import printable

MIN_PASSWORD, MAX_PASSWORD, MAX_LABEL, MAX_TOKEN_DAYS = 15, 256, 100, 3650
LINK_MINUTES = 15
_MIN_DIFFERENT_CHARACTERS = 5
_NAME = re.compile(r"\w[\w.@-]{0,63}")
_hasher = PasswordHasher()


class Accounts:
    def __init__(self, site: Site) -> None:
        self._store = site.store

    def all(self) -> list[Account]:
        with self._store.reading() as connection:
            return accounts.load_accounts(connection)

    def find(self, name: str) -> Account | None:
        with self._store.reading() as connection:
            return _find(connection, name)

    def add(self, name: str, role: str, password: str | None) -> None:
        """Without a password, the account has one that nobody knows, and is for tokens and login links."""
        name = plain_name(name)
        if not _NAME.fullmatch(name):
            raise InputError(
                "a name has 1 to 64 letters, digits and . @ - _, and starts with a letter or digit"
            )
        password_hash = _hash(secrets.token_urlsafe() if password is None else password)
        with self._store.writing() as connection:
            if _find(connection, name):
                raise InputError(f"there is an account '{name}' already")
            accounts.add_account(connection, name, Role(role), password_hash)
            record_event(connection, "add account", name, role)

    def set_password(self, name: str, password: str) -> None:
        """Ends the account's sessions and login links. Its tokens stay."""
        password_hash = _hash(password)
        with self._store.writing() as connection:
            name = _existing(connection, name).name
            accounts.change_account(connection, name, password_hash=password_hash)
            for kind in (Kind.session, Kind.link):
                accounts.revoke(connection, account=name, kind=kind)
            record_event(connection, "set password", name)

    def set_role(self, name: str, role: str) -> None:
        with self._store.writing() as connection:
            name = _existing(connection, name).name
            accounts.change_account(connection, name, role=Role(role))
            record_event(connection, "set role", name, role)

    def remove(self, name: str) -> None:
        """With its sessions and tokens."""
        with self._store.writing() as connection:
            name = _existing(connection, name).name
            accounts.remove_account(connection, name)
            record_event(connection, "remove account", name)

    def new_link(self, name: str) -> str:
        """The secret of a link that logs in once."""
        with self._store.writing() as connection:
            name = _existing(connection, name).name
            record_event(connection, "create login link", name)
            return accounts.issue(connection, Kind.link, name, LINK_MINUTES * 60)[0]

    def new_token(
        self, name: str, label: str = "", days: float = 365, read_only: bool = False
    ) -> tuple[str, Credential]:
        if len(label) > MAX_LABEL or not 0.001 <= days <= MAX_TOKEN_DAYS:
            raise InputError(
                f"a token lasts for 0.001 to {MAX_TOKEN_DAYS:,} days, and its label has at most {MAX_LABEL} characters"
            )
        with self._store.writing() as connection:
            account = _existing(connection, name)
            role = Role.viewer if read_only else account.role
            secret, token = accounts.issue(
                connection, Kind.token, account.name, days * 86_400, role=role, label=printable(label)
            )
            record_event(connection, "create token", account.name, f"{token.id} {role} {label}".strip())
            return secret, token

    def tokens(self) -> list[Credential]:
        with self._store.reading() as connection:
            return accounts.load_credentials(connection, kind=Kind.token)

    def revoke_token(self, token_id: str) -> None:
        token = next((one for one in self.tokens() if one.id == token_id.strip().lower()), None)
        if token is None:
            raise InputError("no token has that id; `wardwatch users tokens` lists them")
        with self._store.writing() as connection:
            accounts.revoke(connection, digest=token.digest)
            record_event(connection, "revoke token", token.account, token.id)


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def is_password(account: Account | None, password: str) -> bool:
    """Takes as long for no account as for a wrong password."""
    try:
        _hasher.verify(account.password_hash if account else decoy_hash(), _encoded(password))
    except VerificationError:
        return False
    return account is not None


@cache
def decoy_hash() -> str:
    return _hasher.hash(secrets.token_urlsafe())


def _hash(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD or len(set(password)) < _MIN_DIFFERENT_CHARACTERS:
        raise InputError(
            f"a password has {MIN_PASSWORD} to {MAX_PASSWORD} characters, at least "
            f"{_MIN_DIFFERENT_CHARACTERS} of them different; a few unrelated words make a good one"
        )
    return _hasher.hash(_encoded(password))


def _encoded(password: str) -> bytes:
    # A terminal and a browser may spell an accented letter differently.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


def _find(connection: Connection, name: str) -> Account | None:
    name = plain_name(name)
    return accounts.find_account(connection, name) if _NAME.fullmatch(name) else None


def _existing(connection: Connection, name: str) -> Account:
    account = _find(connection, name)
    if account is None:
        raise InputError(f"there is no account '{name}'; `wardwatch users list` lists them")
    return account
