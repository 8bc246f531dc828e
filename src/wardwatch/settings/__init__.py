"""A network's settings, from a TOML file. docs/settings.md describes each."""

import re
import tomllib
from ipaddress import IPv4Network, IPv6Network, ip_network
from os import PathLike
from pathlib import Path

from pydantic import Field, ValidationError

from wardwatch.errors import InputError
from wardwatch.settings.console import Console
from wardwatch.settings.outputs import Output
from wardwatch.settings.section import Domains, Networks, Section
from wardwatch.settings.sensor import Sensor
from wardwatch.settings.signatures import Signatures
from wardwatch.settings.store import Retention, Store
from wardwatch.settings.thresholds import Thresholds

MAX_SETTINGS_BYTES = 1 << 20
_KEY_PART = rb"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_LONG_KEY = re.compile(rb"(?m)(?:^|[{,])[ \t\[]*+(?:%s){16}" % _KEY_PART)
_PRIVATE_IPV4 = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "127.0.0.0/8")
PRIVATE_NETWORKS = tuple(map(ip_network, (*_PRIVATE_IPV4, "fc00::/7", "fe80::/10", "::1/128")))


class KnownHost(Section):
    name: str
    addresses: Networks = Field(min_length=1)
    scope: Networks = Field(min_length=1)


class Settings(Section):
    network: str = Field(
        default="main", min_length=1, max_length=100
    )  # two hospitals may use the same addresses
    home_networks: Networks | None = None  # by default the private ranges, and hosts seen on the link
    scanners: tuple[KnownHost, ...] = ()
    monitors: tuple[KnownHost, ...] = ()
    jump_hosts: tuple[KnownHost, ...] = ()
    integrations: tuple[KnownHost, ...] = ()  # historians, gateways and standbys, which handle others' data
    trusted_domains: Domains = ()
    thresholds: Thresholds = Thresholds()
    # For the baseline and the site's model. This is one false alarm in 50 days from each device.
    false_alarms_per_device_day: float = Field(default=0.02, gt=0, le=24)
    signatures: Signatures = Signatures()
    sensor: Sensor = Field(default_factory=Sensor)
    outputs: tuple[Output, ...] = ()
    console: Console = Console()
    store: Store = Store()
    retention: Retention = Retention()

    @property
    def inside(self) -> tuple[IPv4Network | IPv6Network, ...]:
        return PRIVATE_NETWORKS if self.home_networks is None else self.home_networks

    def for_sensor(self, name: str) -> "Settings":
        try:
            return self.model_copy(
                update={"sensor": Sensor.model_validate(self.sensor.model_dump() | {"name": name})}
            )
        except ValidationError:
            raise InputError("a sensor's name has 1 to 100 letters, digits and the signs . : _ -") from None


def load_settings(path: str | PathLike[str]) -> Settings:
    path = Path(path)
    with path.open("rb") as file:
        content = file.read(MAX_SETTINGS_BYTES + 1)
    if len(content) > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is larger than {MAX_SETTINGS_BYTES >> 20} MB, so it is no settings file")
    if _LONG_KEY.search(content):  # tomllib's time grows with the square of a key's parts
        raise InputError(f"{path} has a key of more than 16 parts, so it is no settings file")
    try:
        return Settings.model_validate(
            tomllib.loads(content.decode("utf-8-sig")), context={"folder": path.parent}
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        reason = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise InputError(f"{path}: {place}: {reason.removeprefix('Value error, ')}") from None
