"""A timeline of captures as a source whose packets stay on a cluster's workers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wardwatch.capture.timeline import Progress, Timeline
from wardwatch.cluster.feeds import Feed
from wardwatch.cluster.legs import LEG_BYTES, plan_route
from wardwatch.cluster.runner import Baton, Runner
from wardwatch.cluster.workers import Workers
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.threads import in_background

_LEGS_PER_WORKER = 2  # at least, where the files allow it
_RUNS_AHEAD = 3  # keep the detectors busy while the baton is passed


class Relay:
    """Workers read and decode their legs side by side, and take turns to meter and inspect them."""

    def __init__(self, workers: Workers, timeline: Timeline, progress: Progress | None) -> None:
        self._workers, self._timeline, self._progress = workers, timeline, progress
        share = (timeline.total_bytes or 0) // (_LEGS_PER_WORKER * len(workers.addresses()))
        self._route = plan_route(timeline, min(LEG_BYTES, share + 1))

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        return in_background(self._run(flows, batch_rows), _RUNS_AHEAD)

    def summary(self) -> Summary:
        warnings, damage = self._summary.warnings, self._summary.damage
        return replace(self._summary, warnings=self._as_given(warnings), damage=self._as_given(damage))

    def _run(self, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        baton: Baton | None = Runner(self._route, 0, flows, batch_rows).first_baton(self._timeline.reading)
        route, cuts = self._workers.share(self._route), sorted(self._route.cuts)
        feeds: dict[int, Feed] = {}
        bytes_before = 0
        try:
            while baton:
                first = cuts.index(baton.first_capture)
                coming = cuts[first : first + len(self._workers.addresses())]
                for passed in feeds.keys() - coming:  # also the legs that an overlap joined to the last
                    feeds.pop(passed).close()
                for cut in coming:
                    feeds[cut] = feeds.get(cut) or Feed(self._workers, Runner, route, cut, flows, batch_rows)
                items, baton = feeds[coming[0]].items(baton), None
                for item in items:
                    if isinstance(item, Baton):
                        baton = item
                        continue
                    self._summary, bytes_read = item.summary, bytes_before + item.bytes_read
                    if self._progress:
                        self._progress(bytes_read, self._timeline.total_bytes)
                    yield item.traffic
                bytes_before = bytes_read
        finally:
            for feed in feeds.values():
                feed.close()

    def _as_given(self, remarks: list[str]) -> list[str]:
        """Workers know the files by their full paths."""
        folder = f"{Path.cwd()}/"
        relative = any(not path.is_absolute() for path in self._timeline.paths)
        return [remark.removeprefix(folder) for remark in remarks] if relative else remarks
