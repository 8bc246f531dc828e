"""`--cluster`, which the commands that scan and those that train share."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wardwatch.cluster import connect

if TYPE_CHECKING:
    from wardwatch.cluster.connection import Cluster

ClusterAddress = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="Run the heavy work on this Dask scheduler, or on `local`."),
]


def on_cluster(address: str | None) -> AbstractContextManager["Cluster | None"]:
    return nullcontext() if address is None else connect(address)
