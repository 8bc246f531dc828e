"""Where incidents are sent."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from wardwatch.settings.section import Section

_PORTS = {"udp": 514, "tcp": 514, "tls": 6514, "http": 80, "https": 443}
_SYSLOG, _WEBHOOK, _ENCRYPTED = ("udp", "tcp", "tls"), ("http", "https"), ("tls", "https")
_ONLY_FOR = {
    **dict.fromkeys(("ca_file", "certificate_file", "key_file"), _ENCRYPTED),
    **dict.fromkeys(("secret_file", "secret_env", "secret_header", "secret_scheme"), _WEBHOOK),
    **dict.fromkeys(("facility", "max_bytes"), _SYSLOG),
    "framing": ("tcp", "tls"),
}
_HTTP_TOKEN = r"^[\w.-]*$"


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_AnyCase = BeforeValidator(_lower_case)


class Output(Section):
    model_config = ConfigDict(hide_input_in_errors=True, str_strip_whitespace=True)

    name: str | None = Field(default=None, min_length=1, max_length=100)
    file: Path | None = None
    url: str | None = Field(default=None, repr=False)  # a webhook's path is often its secret
    format: Annotated[Literal["eve", "ocsf", "cef", "fhir"], _AnyCase]

    min_severity: Annotated[Literal["info", "low", "medium", "high", "critical"], _AnyCase] = "medium"
    max_per_minute: int = Field(default=600, gt=0, le=1_000_000)
    update_minutes: float = Field(default=5, ge=0, le=1440)  # between reports that an incident goes on
    heartbeat_minutes: float = Field(default=5, ge=0, le=1440)  # 0 for none

    allow_clear_text: bool = False
    ca_file: Path | None = None  # by default the system's authorities
    certificate_file: Path | None = None
    key_file: Path | None = None

    secret_file: Path | None = None
    secret_env: str | None = Field(default=None, repr=False)
    secret_header: str = Field(default="Authorization", min_length=1, pattern=_HTTP_TOKEN)
    secret_scheme: str | None = Field(default=None, pattern=_HTTP_TOKEN)

    facility: int = Field(default=16, ge=0, le=23)  # local0
    framing: Annotated[Literal["length", "newline"], _AnyCase] = "length"
    max_bytes: int | None = Field(default=None, ge=2048, le=65_000)

    _folder: Path | None = None

    @property
    def folder(self) -> Path | None:
        """That of the settings file. Paths count from it, but stay as written, so a site can move."""
        return self._folder

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url or "file:")

    @property
    def host_and_port(self) -> tuple[str, int]:
        return self.address.hostname or "", self.address.port or _PORTS[self.address.scheme]

    @property
    def place(self) -> str:
        """Where it sends, without anything that may be secret."""
        return f"{self.address.scheme}://{self.address.netloc}" if self.url else str(self.file)

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder")
        if (self.file is None) == (self.url is None):
            raise ValueError("an output has either a file or a url")
        if self.url is not None:
            self._check_url(self.url)
        for name in sorted(self.model_fields_set & _ONLY_FOR.keys()):
            if self.address.scheme not in _ONLY_FOR[name]:
                raise ValueError(f"{name} is only for a url with {' or '.join(_ONLY_FOR[name])}")
        if any("\0" in str(value) for _, value in self):
            raise ValueError("a setting may not hold a NUL character")
        if self.secret_file and self.secret_env:
            raise ValueError("give secret_file or secret_env, not both")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs a certificate_file")
        return self

    def _check_url(self, url: str) -> None:
        """No message repeats the URL."""
        try:
            address = self.address
            sound = address.scheme in _PORTS and bool(self.host_and_port[0].encode("idna"))
        except ValueError:
            sound = False
        if not sound or not (url.isascii() and url.isprintable()) or " " in url:
            raise ValueError(
                "a url is udp://, tcp:// or tls://HOST:PORT for syslog, or https://HOST/PATH for a webhook"
            )
        if "@" in address.netloc:
            raise ValueError("a url may not hold a user or password; use secret_file or secret_env")
        if not (address.scheme in _ENCRYPTED or self.allow_clear_text or _is_loopback(self.host_and_port[0])):
            raise ValueError(
                f"{address.scheme} would cross the network as clear text; "
                "use tls or https, or set allow_clear_text = true"
            )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
