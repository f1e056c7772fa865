"""Workers on this machine, within its memory."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil
from distributed import Client, Nanny, Scheduler, Security, SpecCluster

from gpstudy.study import processes
from gpstudy.study.cluster import openssl, worker
from gpstudy.study.cluster.base import (
    LOOPBACK,
    Cluster,
    Warn,
    dashboard_link,
    own_connection,
    scheduler_options,
)
from gpstudy.study.cluster.profile import Local
from gpstudy.study.errors import StudyError
from gpstudy.study.units import size

STARTUP = 120.0  # seconds for a worker to start
STOPPED = 5.0  # seconds for which a worker may be suspended


def _memory(family: Sequence[psutil.Process]) -> int:
    """Less the libraries, which the workers share."""
    total = 0
    for process in family:
        with suppress(psutil.Error):
            usage = process.memory_info()
            total += usage.rss - getattr(usage, "shared", 0)
    return total


class _Keeper:
    """Ends a worker that is suspended, or the largest if together they exceed `cap`. Its nanny then starts another.

    Dask's own limits would not do: they count no child process, and take a task that holds the GIL for a dead one.
    """

    def __init__(self, cluster: SpecCluster, cap: int) -> None:
        self.cluster, self.cap = cluster, cap
        self.last_awake: dict[int, float] = {}
        self.last_staffed = time.monotonic()

    def families(self) -> dict[str, list[psutil.Process]]:
        """By address: each worker's process, and then those that it has started."""
        addresses = {nanny.pid: nanny.worker_address for nanny in list(self.cluster.workers.values())}
        return {addresses[pid]: family for pid, family in processes.with_descendants(addresses).items()}

    def __call__(self, warn: Warn) -> None:
        families, now = self.families(), time.monotonic()
        if self.cluster.scheduler_info["workers"]:
            self.last_staffed = now
        elif now > self.last_staffed + STARTUP:
            raise StudyError("the workers have died, and none has started again; see logs/cluster.log")
        for address, family in families.items():
            with suppress(psutil.NoSuchProcess):
                if family[0].status() != psutil.STATUS_STOPPED:
                    self.last_awake[family[0].pid] = now
                elif now > self.last_awake.setdefault(family[0].pid, now) + STOPPED:
                    warn(f"the worker {address} was suspended, so it is replaced and its task starts again")
                    processes.kill(family)
        usage = {address: _memory(family) for address, family in families.items()}
        if sum(usage.values()) > self.cap:
            address = max(usage, key=usage.__getitem__)
            warn(
                f"the worker {address} is replaced: it uses {size(usage[address])} of memory, and all workers "
                f"together may use {size(self.cap)}. Raise the profile's `memory`, or lower --cores"
            )
            processes.kill(families[address])


@contextmanager
def local_cluster(profile: Local, sizes: Sequence[int], cap: int, scratch: str) -> Iterator[Cluster]:
    """One worker for each of the sizes, which is the most memory that a task sent to it may need."""
    security = Security.temporary()  # other users of this machine can reach loopback too
    common = {"host": LOOPBACK, "protocol": "tls", "security": security}
    nanny = common | {
        "nthreads": 1,
        "memory_limit": 0,
        "dashboard_address": f"{LOOPBACK}:0",
        "preload": [openssl.__name__, "gpstudy.measures"],
        "local_directory": scratch,
        "silence_logs": logging.WARNING,
    }
    scheduler = common | {"port": 0} | scheduler_options(profile.dashboard, patience=None)
    workers = {
        number: {"cls": Nanny, "options": nanny | {"resources": {worker.MEMORY: memory}}}
        for number, memory in enumerate(sizes)
    }
    with (
        SpecCluster(
            workers, {"cls": Scheduler, "options": scheduler}, security=security, silence_logs=logging.WARNING
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        keeper, link = _Keeper(cluster, cap), dashboard_link(cluster) if profile.dashboard else None
        try:
            yield Cluster(client, own_connection(cluster, min(sizes)), keeper, link)
        finally:
            # A nanny would wait for a task whose result nobody will store, and knows nothing of its processes.
            families = keeper.families().values()
            processes.kill(process for family in families for process in family[1:])
            ending = threading.Timer(0.2, processes.kill, [[family[0] for family in families]])
            ending.daemon = True
            ending.start()
