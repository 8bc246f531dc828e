"""Logs as a source of traffic."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.capture.timeline import Inputs, Progress
from wardwatch.flows.meter import BATCH_ROWS
from wardwatch.flows.schema import ClosedFlows
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.logs.completing import completed
from wardwatch.logs.harvest import OTHER_RECORD, Evidence, Harvest
from wardwatch.logs.inputs import find_logs
from wardwatch.logs.log import read_log
from wardwatch.logs.ordering import in_order
from wardwatch.logs.pairing import paired
from wardwatch.logs.playing import Player
from wardwatch.logs.tables import closed_flows
from wardwatch.threads import in_background

Batch = tuple[pl.DataFrame | None, pl.DataFrame | None]  # completed flows, and other records
ReadAll = Callable[[Sequence[Path]], Iterable[Iterable[Harvest]]]  # `read_log` of each, in their order
_NOTHING_OF_USE = "no row could be used, so nothing was judged; give Zeek's conn log with its conn_state, or EVE's flow records"


class LogReading:
    """What finished logs and growing ones share: the way from records to batches, and the summary."""

    def __init__(self) -> None:
        self.harvest = Harvest()
        self._totals = dict.fromkeys(("flows", "packets", "bytes"), 0)
        self._seen: list[int] = []  # the first and the last time
        self._player: Player | None = None

    def summary(self) -> Summary:
        harvest, evicted = self.harvest, self._player.open_flows.evicted if self._player else 0
        return Summary(
            packets=self._totals["packets"],
            bytes=self._totals["bytes"],
            flows=self._totals["flows"],
            first_seen=min(self._seen, default=None),
            last_seen=max(self._seen, default=None),
            skipped=dict(sorted(dict(harvest.skipped).items())),
            shares={},
            evicted={"flows": evicted} if evicted else {},
            warnings=list(harvest.warnings),
            damage=list(harvest.damage),
            rows=harvest.rows,
            lacking=[str(evidence) for evidence in Evidence if evidence not in harvest.evidence],
        )

    def _batches(self, records: Iterable[pl.DataFrame], batch_rows: int) -> Iterator[tuple[int, Batch]]:
        """In the order of time, each with its last tick."""
        for ordered in paired(in_order(records), self.harvest):
            # A batch costs time however small it is, so what is left over is shared among the others.
            for rows in ordered.iter_slices(-(-ordered.height // max(ordered.height // batch_rows, 1))):
                flows, notes = rows, rows.clear()
                if "kind" in rows.columns:
                    flows, notes = rows.filter(pl.col("kind").is_null()), rows.drop_nulls("kind")
                batch = completed(flows) if flows.height else None, notes if notes.height else None
                self._count(rows, batch[0])
                yield rows["at"][-1] // SECOND, batch

    def _count(self, rows: pl.DataFrame, flows: pl.DataFrame | None) -> None:
        times = pl.col(name for name in ("start", "end") if name in rows.columns)
        span = rows.select(first=pl.col("start").min(), last=pl.max_horizontal(times).max()).row(0)
        self._seen = [min(*self._seen, *span), max(*self._seen, *span)]
        if flows is not None:
            self._totals["flows"] += flows.height
            for name, columns in (("packets", "packets"), ("bytes", "likely_bytes")):
                sides = pl.col(f"src_{columns}") + pl.col(f"dst_{columns}")
                self._totals[name] += flows.select(pl.coalesce(name, sides).cast(pl.Int128).sum()).item()


class Logs(LogReading):
    """Files, and `-` for standard input, in any order and of any mix of formats."""

    def __init__(
        self, paths: Sequence[Path], progress: Progress | None = None, read_all: ReadAll | None = None
    ) -> None:
        super().__init__()
        self.paths, self._progress, self._read_all = paths, progress, read_all or partial(map, read_log)
        are_files = all(path != STANDARD_INPUT and path.is_file() for path in paths)
        self._total_bytes = sum(path.stat().st_size for path in paths) if are_files else None

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        player = self._player = Player(flows, batch_rows)
        for tick, batch in in_background(self._batches(in_background(self._records()), batch_rows)):
            player.add(*batch)
            yield from player.play(tick)
        yield from player.play(max(player.tick, player.open_flows.last_tick()) + 1)

    def flows(self) -> Iterator[ClosedFlows]:
        for _, (flows, _) in self._batches(in_background(self._records()), BATCH_ROWS):
            if flows is not None:
                yield closed_flows(flows)

    def _records(self) -> Iterator[pl.DataFrame]:
        for blocks in self._read_all(self.paths):
            for block in blocks:
                yield from self.harvest.absorb(block)
                if self._progress:
                    self._progress(self.harvest.bytes_read, self._total_bytes)
        if not self.harvest.rows:
            self.harvest.warnings["no rows in the input"] = None
        elif self.harvest.skipped[OTHER_RECORD] == self.harvest.rows:
            self.harvest.warnings[_NOTHING_OF_USE] = None


def open_logs(
    inputs: Inputs, progress: Progress | None = None, read_all: ReadAll | None = None
) -> Logs | None:
    """None if the inputs are captures."""
    paths, warnings = find_logs(inputs)
    if not paths:
        return None
    logs = Logs(paths, progress, read_all)
    logs.harvest.warnings |= dict.fromkeys(warnings)
    return logs
