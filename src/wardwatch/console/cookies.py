"""The console's cookies."""

from dataclasses import dataclass

from fastapi import Request, Response

SESSION, VISITOR, KNOWN_BROWSER = "session", "visitor", "browser"


@dataclass(frozen=True)
class Cookies:
    secure: bool
    port: int  # browsers share cookies among a host's ports, and each site has a console of its own

    def get(self, request: Request, purpose: str) -> str:
        return request.cookies.get(self._name(purpose), "")

    def set(self, response: Response, purpose: str, value: str, seconds: int | None = None) -> None:
        """Without `seconds`, it lasts until the browser closes."""
        response.set_cookie(
            self._name(purpose), value, seconds, secure=self.secure, httponly=True, samesite="lax"
        )

    def _name(self, purpose: str) -> str:
        return f"{'__Host-' if self.secure else ''}wardwatch-{self.port}-{purpose}"
