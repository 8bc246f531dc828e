"""When something last happened. One thing may push out another, which costs a repeated message at worst."""

from wardwatch.kernels import Int, Table, inline, record

LAST_TIME = record(key="i8", tick="i8")
LAST_TIME_SLOTS = 1 << 16


@inline
def is_due(last_times: Table, key: Int, tick: Int, every: Int, note: bool = True) -> bool:
    """Whether `every` ticks have passed since this was last noted."""
    last = last_times[key & (len(last_times) - 1)]
    due = last.key != key or tick - last.tick >= every
    if due and note:
        last.key, last.tick = key, tick
    return due
