"""Matching keys with echoes, on packets whose times are set by hand. Times are in milliseconds."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wardwatch.protocols import keystrokes
from wardwatch.protocols.keystrokes import MILLISECOND
from wardwatch.protocols.messages import CURSOR, MESSAGE, Kind, Outbox

KEY, OUTPUT = 36, 400


def told(packets, kind=Kind.KEYSTROKE):
    """A packet is its time, its way (> < or = for a key sent again) and its size. The sensor is at the server."""
    terminal = np.zeros(1, keystrokes.TERMINAL)[0]
    sends = np.zeros(keystrokes.MAX_WAITING, keystrokes.SEND)
    outbox = Outbox(np.zeros(1, CURSOR), np.zeros(999, MESSAGE), np.zeros(9999, np.uint8), None, None)
    sent = answered = 2**32 - 100  # so that the numbers wrap
    for at, way, size in packets:
        time = (1000 + at) * MILLISECOND
        if way == "<":
            keystrokes.note_acknowledgement(terminal, sends, time, sent % 2**32)
            keystrokes.note_answer(terminal, sends, time, answered % 2**32, size, outbox)
            answered += size
        else:
            sent += size * (way == ">")
            keystrokes.note_send(terminal, sends, time, (sent - size) % 2**32, size)
    messages = outbox.messages[: outbox.cursor[0].rows]
    return (messages["value"][messages["kind"] == kind] // MILLISECOND).tolist()


def typed(times, echo, unechoed=()):
    """The first two keys only show what size a key is."""
    keys = [(at, ">", KEY) for at in times]
    return sorted(keys + [(at + echo, "<", KEY) for at in times if at not in unechoed])


def test_several_keys_may_be_on_their_way_at_once():
    assert told(typed([0, 400, 800, 900, 1010, 1100], echo=250)) == [250] * 4


def test_a_key_with_no_echo_does_not_take_the_next_ones():
    assert told(typed([0, 200, 400, 600, 750, 900], echo=50, unechoed=[600])) == [50] * 3


def test_a_key_that_is_sent_again_counts_once():
    assert told(sorted([*typed([0, 200, 400, 600], echo=50), (420, "=", KEY)])) == [50, 50]


def test_a_pause_runs_from_a_command_to_the_end_of_its_output():
    packets = sorted([*typed([0, 200, 400, 3000], echo=10), (700, "<", OUTPUT), (1210, "<", OUTPUT)])
    assert told(packets, Kind.PAUSE) == [800]


def test_keys_are_picked_out_of_decoys():
    slots, real = range(0, 1000, 20), (200, 500, 560)
    answers = [(at + (110 if at in real else 1), "<", KEY) for at in slots]
    packets = sorted([(at, ">", KEY) for at in slots] + answers)
    assert told(packets, Kind.HIDDEN_KEYSTROKE) == [110] * 3
    assert told(packets) == []


def test_a_file_transfer_has_no_keystrokes():
    assert told([(10 * n + late, way, 1448) for n in range(50) for late, way in ((0, ">"), (5, "<"))]) == []


@given(
    st.lists(
        st.tuples(st.integers(-50, 90), st.sampled_from("<>>="), st.sampled_from([1, 2, 36, 72, 65535])),
        max_size=120,
    )
)
def test_any_packets_give_at_most_one_plausible_time_a_key(steps):
    times = np.cumsum([step for step, _, _ in steps]).tolist()
    packets = [(10_000 + at, way, size) for at, (_, way, size) in zip(times, steps, strict=True)]
    echoes = told(packets) + told(packets, Kind.HIDDEN_KEYSTROKE)
    assert len(echoes) <= sum(way != "<" for _, way, _ in packets)
    assert all(0 < echo <= 3000 for echo in echoes)
