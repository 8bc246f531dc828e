"""Limits wrong passwords, without letting a stranger lock an account's owner out."""

import secrets
from hashlib import sha256

from itsdangerous import BadSignature, TimestampSigner
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from wardwatch.store.accounts import Account

WINDOW_MINUTES, FOR_A_NAME, FOR_AN_ADDRESS = 15, 5, 25
KNOWN_FOR_SECONDS = 180 * 86_400

Allowances = list[tuple[RateLimitItem, str]]


class Attempts:
    def __init__(self) -> None:
        self._failures = MovingWindowRateLimiter(MemoryStorage())

    def are_spent(self, allowances: Allowances) -> bool:
        return not all(self._failures.test(*allowance) for allowance in allowances)

    def count_failure(self, allowances: Allowances) -> None:
        for allowance in allowances:
            self._failures.hit(*allowance)


def allowances_for(name: str, address: str, account: Account | None, mark: str) -> Allowances:
    """A name has the same allowance whether or not it exists.

    A browser that has logged in to the account before bears its `mark`, and has an allowance that no one else can spend.
    """
    few, many = (RateLimitItemPerMinute(count, WINDOW_MINUTES) for count in (FOR_A_NAME, FOR_AN_ADDRESS))
    if account:
        try:
            return [(few, f"browser {_signer(account).unsign(mark, KNOWN_FOR_SECONDS).decode()}")]
        except BadSignature:
            pass
    return [(few, f"name {sha256(name.encode(errors='replace')).hexdigest()}"), (many, f"address {address}")]


def new_mark(account: Account) -> str:
    return _signer(account).sign(secrets.token_urlsafe()).decode()


def _signer(account: Account) -> TimestampSigner:
    # The hash holds a random salt, never leaves the store, and changes with the password.
    return TimestampSigner(account.password_hash, salt="known browser", digest_method=sha256)
