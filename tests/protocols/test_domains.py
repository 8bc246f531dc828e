import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from publicsuffixlist import PublicSuffixList

from wardwatch.protocols.domains import registered_domains

REFERENCE = PublicSuffixList()
SUFFIXES = [
    "com",
    "co.uk",
    "uk",
    "ck",
    "www.ck",
    "kobe.jp",
    "city.kobe.jp",
    "s3.amazonaws.com",
    "duckdns.org",
    "sea",
]


@given(
    st.lists(st.sampled_from(["a", "www", "co", "example"]), min_size=2, max_size=8),
    st.sampled_from(SUFFIXES),
)
def test_domains_agree_with_the_reference_library(labels, suffix):
    name = ".".join([*labels, suffix])
    assert registered_domains(pl.Series(["x.example.org", name])).to_list() == [
        "example.org",
        REFERENCE.privatesuffix(name),
    ]


def test_data_in_place_of_a_top_level_domain_is_no_domain():
    assert registered_domains(pl.Series(["dnscat.0f9601708c09a2a91e"])).item() is None
