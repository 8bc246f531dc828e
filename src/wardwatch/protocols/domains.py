"""The registered domain of a host name, by the Public Suffix List (publicsuffix.org/list)."""

from functools import cache
from importlib.resources import files

import polars as pl

_MOST_LABELS = 5  # of a public suffix
_LONGEST_UNLISTED_TOP_LEVEL = 12


@cache
def _rules() -> dict[str, pl.Series]:
    """The list's plain, wildcard and exception rules, each without its mark."""
    lines = pl.read_lines(
        files("publicsuffixlist").joinpath("public_suffix_list.dat").read_bytes()
    ).to_series()
    rules = lines.filter(~lines.str.starts_with("//"))
    return {
        mark: rules.filter(rules.str.starts_with(mark)).str.strip_prefix(mark).implode()
        for mark in ("", "*.", "!")
    }


def registered_domains(names: pl.Series) -> pl.Series:
    """For a.b.example.co.uk that is example.co.uk. Null where a name ends in no plausible domain."""
    labels = names.str.split(".")
    tails = {count: labels.list.tail(count).list.join(".") for count in range(1, _MOST_LABELS + 2)}
    rules = _rules()
    plausible = tails[1].is_in(rules[""]) | (tails[1].str.len_bytes() <= _LONGEST_UNLISTED_TOP_LEVEL)
    domain: pl.Expr = pl.when(plausible).then(tails[2])
    for count in range(2, _MOST_LABELS + 1):
        listed = tails[count].is_in(rules[""]) | tails[count - 1].is_in(rules["*."])
        domain = pl.when(listed & ~tails[count].is_in(rules["!"])).then(tails[count + 1]).otherwise(domain)
    return pl.select(domain).to_series()
