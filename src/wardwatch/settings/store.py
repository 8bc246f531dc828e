"""Where a site is stored, and for how long."""

from ipaddress import ip_address
from typing import Self

from pydantic import ConfigDict, Field, SecretStr, model_validator

from wardwatch.extras import require_extra
from wardwatch.settings.section import Section

_VERIFIED = "verify-full"


class Store(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    url: SecretStr | None = (
        None  # of a PostgreSQL database; without it, the store is a file in the site's folder
    )
    spool_megabytes: int = Field(default=200, gt=0)  # what a sensor holds back while the store is away

    @model_validator(mode="after")
    def _check_url(self) -> Self:
        if self.url is not None and not self._is_local and self.connection["sslmode"] != _VERIFIED:
            raise ValueError(f"a database on another machine needs verified TLS; set sslmode={_VERIFIED}")
        return self

    @property
    def connection(self) -> dict[str, str]:
        """For libpq. Verified TLS is the default off this machine, whatever the environment says."""
        remote = {} if self._is_local else {"sslmode": _VERIFIED, "gssencmode": "disable"}
        # An empty address keeps PGHOSTADDR from leading a local name elsewhere.
        return {"hostaddr": ""} | remote | self._parts

    @property
    def name(self) -> str:
        """The database, without its user and password."""
        parts = self._parts
        return f"database {parts['dbname']} at {':'.join(filter(None, (parts['host'], parts.get('port'))))}"

    @property
    def _is_local(self) -> bool:
        parts = self._parts
        return all(map(_is_this_machine, parts.get("hostaddr", parts["host"]).split(",")))

    @property
    def _parts(self) -> dict[str, str]:
        require_extra("postgres")
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict

        url = self.url.get_secret_value().strip() if self.url else ""
        try:
            parts = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else {}
        except (ProgrammingError, UnicodeError):  # its message would quote the password
            parts = {}
        # A bare @ or / in a password spills the rest of it into the host, port or name, which errors show.
        spilled = "@" in f"{parts.get('host')}{parts.get('port')}{parts.get('dbname')}"
        if not parts.get("host") or not parts.get("dbname") or spilled:
            raise ValueError(
                "write the url as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any @, / or % in the password as %40, %2F or %25"
            )
        return {name: str(value) for name, value in parts.items()}


class Retention(Section):
    days: int = Field(default=400, gt=0)  # over a year, for a yearly review
    megabytes: int = Field(default=2000, gt=0)


def _is_this_machine(host: str) -> bool:
    try:
        return host.startswith("/") or host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
