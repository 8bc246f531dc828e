"""Hostile bytes, through the compiled parsers with bounds checks on."""

import numba
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzzing.harness import corpus, inspect

CORPUS = corpus()


def test_the_fuzzers_corpus_replays_compiled():
    assert numba.config.BOUNDSCHECK
    assert sum(inspect(content) > 1 for content in CORPUS) > len(CORPUS) // 3


@settings(max_examples=400)
@given(
    content=st.sampled_from(CORPUS),
    edits=st.lists(st.tuples(st.integers(0, 2500), st.binary(max_size=4), st.integers(0, 4)), max_size=6),
)
def test_damaged_messages_say_no_more_than_they_have_bytes(content, edits):
    for place, inserted, removed in edits:
        place %= len(content) + 1
        content = content[:place] + inserted + content[place + removed :]
    assert inspect(content) <= len(content)
