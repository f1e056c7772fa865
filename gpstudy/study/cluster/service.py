"""The process that keeps a run's cluster for its simulate jobs, and shows their progress.

It runs in the output folder, and reads its orders from standard input.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from gpstudy.study import processes
from gpstudy.study.cluster import journal
from gpstudy.study.errors import StudyError, describe
from gpstudy.study.plan import Job
from gpstudy.study.store.folder import Folder
from gpstudy.study.store.integrity import write_json

if TYPE_CHECKING:
    from gpstudy.study.cluster.base import Cluster

GRACE = 30.0  # seconds for closing the cluster
LOOK = 0.25  # seconds between looks at the workers


def _open(orders: dict[str, Any], scratch: str) -> AbstractContextManager["Cluster"]:
    from gpstudy.study.cluster.existing import existing_cluster
    from gpstudy.study.cluster.local import local_cluster
    from gpstudy.study.cluster.profile import Existing, Local, parse_profile

    profile = parse_profile(orders["profile"])
    if isinstance(profile, Local):
        return local_cluster(profile, orders["workers"], orders["cap"], scratch)
    if isinstance(profile, Existing):
        return existing_cluster(profile, [Job.from_json(orders["largest"])])
    from gpstudy.study.cluster.batch import batch_cluster

    return batch_cluster(profile, scratch)


def serve(orders: dict[str, Any], stop: threading.Event, terminal: TextIO) -> None:
    """Until every simulate job that submits has ended."""
    from gpstudy.study.cluster.client import LOST
    from gpstudy.study.cluster.progress import Progress

    folder, next_look, recorded = Folder(Path()), 0.0, 0.0
    totals = journal.Totals(folder)
    progress = Progress(totals, terminal)
    with _open(orders, str(folder.workspace("cluster", mode=0o700))) as cluster:
        cluster.client.subscribe_topic(cluster.connection.run, progress.started)
        write_json(folder.connection, asdict(cluster.connection))
        if cluster.dashboard:
            progress.console.print(f"Dashboard: {cluster.dashboard}")
        try:
            while not stop.wait(processes.POLL) and totals.refreshed()["ended"] < orders["submitters"]:
                if (now := time.monotonic()) < next_look:
                    continue
                next_look = now + LOOK
                try:
                    if cluster.client.status != "running":
                        raise StudyError(LOST)
                    processing = cluster.client.processing()
                except (OSError, AttributeError):  # a client that has lost its scheduler has none to ask
                    raise StudyError(LOST) from None
                cluster.tend(progress.warn)
                progress.show(processing, now)
                if totals["shards"] > recorded:
                    folder.record(shards_computed=(recorded := totals["shards"]))
        finally:
            stop.set()
            progress.close()
            folder.record(shards_computed=totals.refreshed()["shards"])


def main() -> None:
    stop = threading.Event()

    def leave() -> None:
        stop.wait()
        time.sleep(GRACE)
        os.killpg(0, signal.SIGKILL)  # this process leads a group of its own, with the local workers

    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    processes.when_gone(int(os.environ[processes.OWNER]), stop.set)
    threading.Thread(target=leave, daemon=True).start()
    orders, terminal = json.load(sys.stdin), sys.stderr
    try:
        terminal = journal.keep_log(Folder(Path()))
        serve(orders, stop, terminal)
    except Exception as error:
        with suppress(OSError):
            print(f"error: {describe(error)}", file=terminal, flush=True)
        raise
    finally:
        os.killpg(0, signal.SIGTERM)  # for the processes of a user's truth whose worker has died


if __name__ == "__main__":
    main()
