"""What a route may ask for: the site, and who is calling."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from wardwatch.site.folder import Site
from wardwatch.store.accounts import Role


@dataclass(frozen=True)
class User:
    name: str
    role: str
    csrf_token: str = ""  # for a form's `csrf` field or the X-CSRF-Token header; an API token needs none

    @property
    def is_analyst(self) -> bool:
        return self.role == Role.analyst


async def _site(request: Request) -> Site:
    return request.app.state.site


async def _user(request: Request) -> User:
    return request.state.user


CurrentSite = Annotated[Site, Depends(_site)]
CurrentUser = Annotated[User, Depends(_user)]
