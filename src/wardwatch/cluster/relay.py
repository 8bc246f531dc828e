"""A timeline of captures as a source whose packets stay on a cluster's workers."""

from collections.abc import Iterator
from dataclasses import replace

from wardwatch.capture.timeline import Progress, Timeline
from wardwatch.cluster.feeds import Feed
from wardwatch.cluster.legs import plan_route
from wardwatch.cluster.paths import as_given
from wardwatch.cluster.runner import Baton, Runner
from wardwatch.cluster.workers import Workers
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.threads import in_background

_RUNS_AHEAD = 3  # keep the detectors busy while the baton is passed


class Relay:
    """Workers read and decode their legs side by side, and take turns to meter and inspect them."""

    def __init__(self, workers: Workers, timeline: Timeline, progress: Progress | None) -> None:
        self._workers, self._timeline, self._progress = workers, timeline, progress
        self._route = plan_route(timeline, len(workers.addresses()))

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        return in_background(self._run(flows, batch_rows), _RUNS_AHEAD)

    def summary(self) -> Summary:
        told, paths = self._summary, self._timeline.paths
        return replace(told, warnings=as_given(told.warnings, paths), damage=as_given(told.damage, paths))

    def _run(self, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        baton: Baton | None = Runner(self._route, 0, flows, batch_rows).first_baton(self._timeline.reading)
        route, cuts = self._workers.share(self._route), sorted(self._route.cuts)
        feeds: dict[int, Feed] = {}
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
                    if self._progress:
                        self._progress(item.bytes_read, self._timeline.total_bytes)
                    if isinstance(item, Baton):
                        baton = item
                    else:
                        self._summary = item.summary
                        yield item.traffic
        finally:
            for feed in feeds.values():
                feed.close()
