"""Addresses as the frames hold them: one 128-bit number, with IPv4 mapped into IPv6."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

import numpy as np
import polars as pl

from wardwatch.wire import IPV4_MAPPED

Network = IPv4Network | IPv6Network
_HALF = pl.Series([1 << 64], dtype=pl.UInt128)


def address_number(address: IPv4Address | IPv6Address) -> int:
    return int(address) | IPV4_MAPPED if address.version == 4 else int(address)


def address_text(number: int) -> str:
    return str(IPv4Address(number & 0xFFFFFFFF) if number >> 32 == 0xFFFF else IPv6Address(number))


def mac_text(number: int) -> str:
    return number.to_bytes(6).hex(":")


def address_column(high: np.ndarray, low: np.ndarray) -> pl.Series:
    halves = [pl.Series(np.ascontiguousarray(half).view(np.uint64)).cast(pl.UInt128) for half in (high, low)]
    return halves[0] * _HALF + halves[1]


def address_range(network: Network) -> range:
    return range(address_number(network.network_address), address_number(network.broadcast_address) + 1)


def within(address: pl.Expr, networks: Iterable[Network]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(address.is_between(*_bounds(network)) for network in networks))


@lru_cache(maxsize=4096)
def _bounds(network: Network) -> tuple[pl.Expr, pl.Expr]:
    span = address_range(network)
    return pl.lit(span[0], pl.UInt128), pl.lit(span[-1], pl.UInt128)
