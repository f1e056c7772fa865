"""A scheduler that someone else starts and stops."""

import ipaddress
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from gpstudy.study.cluster.base import Cluster, new_token
from gpstudy.study.cluster.client import Connection
from gpstudy.study.cluster.profile import Existing
from gpstudy.study.cluster.worker import DeclareMemory
from gpstudy.study.errors import StudyError
from gpstudy.study.plan import PROCESS_MEMORY, Job, refuse_oversized
from gpstudy.study.store.integrity import read_json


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
def existing_cluster(profile: Existing, jobs: Sequence[Job]) -> Iterator[Cluster]:
    """It may have no workers yet: an adaptive cluster starts them once it sees the tasks."""
    tls = profile.tls
    files = (
        {"tls_ca_file": tls.ca_file, "tls_client_cert": tls.cert, "tls_client_key": tls.key} if tls else {}
    )
    connection = Connection(scheduler_address(profile), {k: str(v) for k, v in files.items()}, new_token())
    try:
        client = connection.client(profile.timeout)
    except OSError as error:
        raise StudyError(
            f"cannot reach the scheduler at {connection.address} ({error.__cause__ or error}). "
            "Check that it is running, that its file is current, and that the credentials are its own"
        ) from None
    limits: list[int] = []

    def check_first_workers() -> None:
        if not limits:
            workers = client.scheduler_info(n_workers=-1).get("workers", {})
            limits.extend(worker["memory_limit"] or 2**62 for worker in workers.values())
            refuse_oversized(jobs if limits else (), max(limits, default=0), "the largest worker")

    with client:
        check_first_workers()
        if limits and min(limits) < max(job.memory for job in jobs) + PROCESS_MEMORY:
            client.register_plugin(DeclareMemory(), name=connection.run)
            connection = replace(connection, smallest=min(limits))
        try:
            yield Cluster(client, connection, lambda _: check_first_workers())
        finally:
            if connection.smallest and client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(connection.run)
