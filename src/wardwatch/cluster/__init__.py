"""Heavy batch work on a Dask cluster. Dask is imported only on connecting."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wardwatch.extras import require_extra

if TYPE_CHECKING:
    from wardwatch.cluster.connection import Cluster


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """To a scheduler, or with "local" to new workers on this machine.

    Within the block, training runs on the cluster, and so does a scan of `cluster.source(inputs)`.
    """
    require_extra("cluster")
    from wardwatch.cluster.connection import open_cluster

    with open_cluster(address) as cluster:
        yield cluster
