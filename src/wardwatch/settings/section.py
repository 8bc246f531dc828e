"""What every section of the settings is made of."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator


def _network(value: Any) -> IPv4Network | IPv6Network:
    return ip_network(str(value).strip(), strict=False)


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Networks = Annotated[
    tuple[Annotated[IPv4Network | IPv6Network, PlainValidator(_network)], ...], BeforeValidator(_one_or_many)
]
Domains = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
