"""A Dask client for each kind of profile."""

import asyncio
import ipaddress
import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import dask
import distributed
from distributed import Client, LocalCluster, Security

from gpstudy.study import forking, openssl
from gpstudy.study.errors import StudyError
from gpstudy.study.integrity import read_json
from gpstudy.study.profile import Existing, Local, Profile

LOOPBACK = "127.0.0.1"
STARTUP = 120.0  # seconds for a local worker to start
DASK_SETTINGS: dict[str, object] = {
    # A task that holds the GIL misses its heartbeats; a dead worker is noticed by its connection.
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # These wake every process many times a second, for a dashboard that is not served.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


@dataclass(frozen=True)
class Cluster:
    """`tend` is called every second or so, and raises if the cluster can no longer do its work."""

    client: Client
    tend: Callable[[], None] = lambda: None


@contextmanager
def _local(workers: int, scratch: str) -> Iterator[Cluster]:
    forking.begin_loading()
    distributed.utils._forkserver_preload_set = True  # or Dask imports pandas, to list it for that server
    # Other users of this machine can reach loopback too, hence TLS. Memory is shared out by the dispatcher.
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": forking.start_method()}),
        LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            processes=True,
            memory_limit=0,
            host=LOOPBACK,
            protocol="tls",
            security=True,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            preload=[openssl.__name__],
            local_directory=scratch,
            silence_logs=logging.WARNING,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        cluster.scale(workers)
        cluster.sync(asyncio.wait_for, cluster, STARTUP)  # which, unlike the client, does not poll
        client.wait_for_workers(workers, timeout=STARTUP)

        def tend() -> None:
            """A nanny restarts its worker at once, so a lasting lack of workers is final."""
            if not cluster.scheduler_info["workers"]:
                client.wait_for_workers(1, timeout=STARTUP)

        async def halt() -> None:
            """After so short a wait a nanny kills its worker, and may time out before it has seen the end."""
            closing = (nanny.close(timeout=0.02) for nanny in cluster.workers.values())
            await asyncio.gather(*closing, return_exceptions=True)

        try:
            yield Cluster(client, tend)
        finally:
            if any(worker.processing for worker in list(cluster.scheduler.workers.values())):
                cluster.sync(halt)  # a plain close waits for tasks whose results nobody will store


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def scheduler_address(profile: Existing) -> str:
    try:
        address = read_json(profile.file)["address"] if profile.file else str(profile.address)
    except (OSError, ValueError, KeyError) as error:
        raise StudyError(f"cannot read the scheduler file {profile.file}: {error}") from None
    if "://" not in address:
        address = f"{'tls' if profile.tls else 'tcp'}://{address}"
    parts = urlsplit(address)
    if (parts.scheme == "tls") != (profile.tls is not None):
        raise StudyError(f"{address}: a tls:// address and the profile's `tls` credentials go together")
    if not (profile.tls or profile.insecure or _is_loopback(parts.hostname)):
        raise StudyError(
            f"{address} is reached over the network without TLS, so anyone there could run code as you. "
            "Start it with TLS and give `tls` in the profile, or accept the risk with `insecure: true`"
        )
    return address


@contextmanager
def _existing(profile: Existing) -> Iterator[Cluster]:
    address, tls = scheduler_address(profile), profile.tls
    security = tls and Security(
        require_encryption=True,
        tls_ca_file=str(tls.ca_file),
        tls_client_cert=str(tls.cert),
        tls_client_key=str(tls.key),
    )
    with dask.config.set({"distributed.comm.timeouts.connect": profile.timeout}):
        try:
            client = Client(address, security=security, timeout=profile.timeout, set_as_default=False)
        except OSError as error:
            raise StudyError(
                f"cannot reach the scheduler at {address} ({error.__cause__ or error}). "
                "Check that it is running, that its file is current, and that the credentials are its own"
            ) from None
        with client:
            yield Cluster(client)


def open_cluster(profile: Profile, workers: int, scratch: str) -> AbstractContextManager[Cluster]:
    dask.config.set(DASK_SETTINGS)
    if isinstance(profile, Local):
        return _local(workers, scratch)
    if isinstance(profile, Existing):
        return _existing(profile)
    from gpstudy.study.batch import batch_cluster

    return batch_cluster(profile, scratch)
