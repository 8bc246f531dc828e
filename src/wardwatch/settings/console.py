"""How the web console listens."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

from pydantic import Field, HttpUrl, IPvAnyAddress

from wardwatch.settings.section import Networks, Section


class Console(Section):
    address: IPvAnyAddress = IPv4Address("127.0.0.1")
    port: int = Field(default=8470, ge=0, le=65_535)
    url: HttpUrl | None = None  # as browsers reach it
    certificate: Path | None = None  # PEM, with the chain; relative to the site's folder
    key: Path | None = None
    proxies: Networks = ()  # which end TLS, and are believed about the client's address
    session_hours: Annotated[float, Field(ge=0.01, le=720)] = 12  # a long shift
    upload_megabytes: int = Field(default=2000, gt=0)  # as sent, and again once unpacked
