"""The process that owns a run's cluster, and works through the plan for the simulate jobs.

It runs in the output folder, and reads its orders from standard input.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from gpstudy.study import forking, lifeline
from gpstudy.study.errors import StudyError, describe
from gpstudy.study.folder import CLUSTER_LOG, CONFIG, LOGS, PLAN, SHARDS, Folder
from gpstudy.study.integrity import read_json, write_bytes

GRACE = 30.0  # seconds for closing the cluster


def _keep_log() -> None:
    """Send what Dask and the workers print to the log. Only progress stays on the terminal."""
    Path(LOGS).mkdir(exist_ok=True)
    log = os.open(CLUSTER_LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("gpstudy").setLevel(logging.INFO)


def serve(orders: dict[str, Any], stop: threading.Event, terminal: TextIO) -> None:
    if orders["profile"]["cluster"] == "local":
        forking.begin_loading()
    with forking.lasting_objects():  # only now, so that both processes load their libraries at the same time
        from pydantic import TypeAdapter

        from gpstudy.study.budget import machine_memory
        from gpstudy.study.cluster import open_cluster
        from gpstudy.study.config import parse_study
        from gpstudy.study.dispatch import Dispatcher, Resources, worth_dividing
        from gpstudy.study.fingerprint import worker_fingerprint
        from gpstudy.study.plan import Plan
        from gpstudy.study.profile import Local, parse_profile

    folder = Folder(Path())
    if orders["code"] != worker_fingerprint():
        raise StudyError("gpstudy's code changed while the run was starting; repeat the run")
    study, profile = parse_study(read_json(folder / CONFIG)), parse_profile(orders["profile"])
    while not Path(orders["plan_receipt"]).exists():
        if stop.wait(lifeline.POLL):
            return
    plan = TypeAdapter(Plan).validate_python(read_json(folder / PLAN))

    def settle(experiment: str, failure: str) -> None:
        write_bytes(folder.outcome(experiment), failure.encode(errors="replace"))

    dispatcher = Dispatcher(study, plan, orders["experiments"], folder / SHARDS, settle, terminal)

    def proceed() -> bool:
        folder.record(shards_computed=dispatcher.shards_computed, shards_reused=plan.shards_reused)
        return not stop.is_set()

    jobs = [plan.jobs[index] for index in dispatcher.pending]
    if not (proceed() and jobs):
        return
    workers = orders["cores"] if any(map(worth_dividing, jobs)) else min(orders["cores"], len(jobs))
    resources = Resources(orders["code"], machine_memory(profile), isinstance(profile, Local))
    with open_cluster(profile, workers, str(folder.workspace("cluster"))) as cluster:
        try:
            dispatcher.run(cluster, resources, proceed)
        finally:
            stop.set()
            proceed()


def main() -> None:
    stop = threading.Event()

    def leave() -> None:
        stop.wait()
        time.sleep(GRACE)
        os.killpg(0, signal.SIGKILL)  # this process leads a group of its own, with the local workers

    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    lifeline.when_gone(int(os.environ[lifeline.OWNER]), stop.set)
    threading.Thread(target=leave, daemon=True).start()
    orders = json.load(sys.stdin)
    terminal = os.fdopen(os.dup(2), "w")
    try:
        _keep_log()
        serve(orders, stop, terminal)
    except Exception as error:
        with suppress(OSError):
            print(f"error: {describe(error)}", file=terminal, flush=True)
        raise


if __name__ == "__main__":
    main()
