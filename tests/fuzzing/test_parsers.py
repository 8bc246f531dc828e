"""Hostile bytes, through the compiled parsers with bounds checks on."""

import struct

import numba
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzzing.harness import corpus, encode, inspect
from wardwatch.capture.packets import TCP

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


def test_a_dicom_data_set_that_ends_anywhere():
    """Mutation seldom gets here, since three nested lengths must agree."""

    def value(control, content):
        return struct.pack(">BxIIBB", 4, len(content) + 6, len(content) + 2, 1, control) + content

    store = struct.pack("<HHIHHHIH", 0, 0x0100, 2, 1, 0, 0x0800, 2, 0)
    maker = struct.pack("<HH2sH4s", 0x0008, 0x0070, b"LO", 4, b"Acme")
    sequence = struct.pack("<HH2s2xIHHI", 0x0008, 0x1110, b"SQ", 0xFFFFFFFF, 0xFFFE, 0xE0DD, 0)
    rows = [
        inspect(encode((TCP, 4000), [(True, value(3, store) + value(2, (maker + sequence)[:end]))]))
        for end in range(len(maker + sequence) + 1)
    ]
    assert rows == [rows[0]] * len(maker) + [rows[0] + 1] * (len(sequence) + 1)
