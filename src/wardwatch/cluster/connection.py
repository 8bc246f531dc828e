"""Connects to a scheduler, or starts one on this machine."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import dask.config
from distributed import Client, LocalCluster, Security
from distributed.utils import silence_logging_cmgr

from wardwatch.cluster.addresses import require_tls
from wardwatch.cluster.workers import WorkerLostError, Workers
from wardwatch.errors import InputError
from wardwatch.learning.parallel import CLUSTER_MAP, CORES

if TYPE_CHECKING:
    from wardwatch.capture.timeline import Inputs, Progress
    from wardwatch.flows.source import Source

LOCAL = "local"
CONNECT_SECONDS = 5
_MOST_LOCAL_WORKERS = 8
_CLIENT_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1TB"}  # a table travels with its job
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask would hold each worker's numeric libraries to one thread, which changes the last digits of sums.
    "distributed.nanny.pre-spawn-environ": {},
}
# Ctrl-C reaches the workers too, but it is for this process to stop them.
_IGNORE_INTERRUPTS = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client, self._workers = client, Workers(client)
        self._last_job: tuple[Any, Any] = None, None

    def source(self, inputs: "Inputs", progress: "Progress | None" = None) -> "Source":
        """For `scan`, `scan_site` and `learn`, in place of their inputs."""
        from wardwatch.capture.timeline import Timeline
        from wardwatch.cluster.log_reading import read_logs
        from wardwatch.cluster.paths import refuse_pipes
        from wardwatch.cluster.relay import Relay
        from wardwatch.logs.source import open_logs

        refuse_pipes(inputs)
        if logs := open_logs(inputs, progress, partial(read_logs, self.client)):
            return logs
        timeline = Timeline(inputs)
        return Relay(Workers(self.client, timeline.paths), timeline, progress)

    def map(self, job: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results in order. The job, with all that it refers to, is sent once."""
        if self._last_job[0] is not job:  # a search sends the same one for every round
            self._last_job = job, self._workers.share(job)
        shared = self._last_job[1]
        futures = [self._workers.submit(None, partial(_apply, item), shared) for item in items]
        try:
            while futures:
                yield self._workers.result(futures.pop(0))
        except WorkerLostError:
            raise InputError(
                "several workers in a row were lost on the same job; they may lack memory"
            ) from None


def _apply(item: Any, job: Callable[[Any], Any]) -> Any:
    return job(item)


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CLIENT_CONFIG))
        # Dask logs a traceback for each loss that is handled here.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        cluster = Cluster(stack.enter_context(_start(stack) if address == LOCAL else _reach(address)))
        stack.callback(CLUSTER_MAP.reset, CLUSTER_MAP.set(cluster.map))
        yield cluster


def _start(stack: ExitStack) -> Client:
    """With throwaway TLS keys, or any account on this machine could have the workers run its code."""
    stack.enter_context(dask.config.set(_LOCAL_CONFIG))
    local = LocalCluster(
        n_workers=max(2, min(CORES, _MOST_LOCAL_WORKERS)),
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        local_directory=stack.enter_context(TemporaryDirectory(prefix="wardwatch-")),
        silence_logs=logging.CRITICAL,
        preload=[_IGNORE_INTERRUPTS],
    )
    return Client(stack.enter_context(local), set_as_default=False, direct_to_workers=True)


def _reach(address: str) -> Client:
    url = address if "://" in address else f"tcp://{address}"
    require_tls(url, "scheduler")
    security = Security()
    files = security.get_tls_config_for_role("client")
    if url.startswith("tls:") and not (files["ca_file"] and files["cert"]):
        raise InputError(
            "a tls:// cluster needs certificates: set distributed.comm.tls.ca-file, .client.cert and "
            ".client.key in Dask's configuration"
        )
    try:
        return Client(url, security=security, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error.__cause__ or error}") from None
