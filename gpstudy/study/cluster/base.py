"""What every kind of cluster gives the run, and the settings of those that gpstudy starts."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
from distributed import Client, SpecCluster

from gpstudy.study.cluster.client import Connection

LOOPBACK = "127.0.0.1"
Warn = Callable[[str], None]


@dataclass(frozen=True)
class Cluster:
    """`tend` is called several times a second. It mends what it can, and raises if no work can be done."""

    client: Client
    connection: Connection
    tend: Callable[[Warn], None]
    dashboard: str | None = None


def new_token() -> str:
    return secrets.token_hex(4)


def scheduler_options(dashboard: bool | int, patience: float | None) -> dict[str, Any]:
    """Also sets Dask's config for this process. A worker that is silent for `patience` seconds loses its tasks."""
    settings: dict[str, Any] = {
        "distributed.scheduler.worker-ttl": patience,
        # A task waits at a busy worker only until an idle one can take it.
        "distributed.scheduler.worker-saturation": 1.0,
        "distributed.scheduler.work-stealing-interval": "50ms",
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    if not dashboard:
        settings["distributed.scheduler.http.routes"] = []
        # These wake every process many times a second, for the dashboard's plots.
        settings["distributed.admin.tick.interval"] = "1s"
        settings["distributed.admin.system-monitor.interval"] = "5s"
    dask.config.set(settings)
    port = 0 if isinstance(dashboard, bool) else dashboard
    return {"dashboard": bool(dashboard), "dashboard_address": f"{LOOPBACK}:{port}"}


def own_connection(cluster: SpecCluster, smallest: int | None = None) -> Connection:
    keys = ("tls_ca_file", "tls_client_cert", "tls_client_key")
    credentials = {key: getattr(cluster.security, key) for key in keys}
    return Connection(cluster.scheduler_address, credentials, new_token(), smallest)


def dashboard_link(cluster: SpecCluster) -> str:
    return f"http://{LOOPBACK}:{cluster.scheduler_info['services']['dashboard']}/status"
