"""The commands behind the workflow's rules: python -m gpstudy.stages STAGE FOLDER [ARGUMENTS].

Each imports what it needs when it runs, since a run has a simulate job for every experiment.
"""

import gc
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpstudy.study import processes
from gpstudy.study.errors import CONTRADICTED, StudyError, exit_on_error
from gpstudy.study.store import receipts, shards
from gpstudy.study.store.folder import CLUSTER_LOG, CONFIG, CUBE, PLAN, REPORT, RUN, SHARDS, VERDICTS, Folder
from gpstudy.study.store.integrity import files_under, read_json, write_bytes, write_json

MOST_NAMED = 8  # failures of one experiment
# Starting a process takes about as long as drawing the figures of this many claims.
CLAIMS_PER_PROCESS = 6


def plan(folder: Folder, receipt: str, key: str) -> None:
    (folder.scratch / PLAN).replace(folder / PLAN)
    receipts.issue(folder, Path(receipt), key, [folder / PLAN])


def _submit(folder: Folder, name: str, plan: dict[str, Any]) -> None:
    """Have the run's cluster compute the jobs that fall to this experiment."""
    from gpstudy.study.cluster import journal

    processes.end_with(int(os.environ[processes.SERVICE]), unless=(done := threading.Event()))
    os.environ.update(processes.ONE_THREAD)
    os.chdir(folder.path)  # users' code runs there
    terminal = journal.keep_log(folder)
    from gpstudy.study.cluster.client import Connection, Remote
    from gpstudy.study.plan import Job
    from gpstudy.study.simulate import Simulation

    try:
        while not folder.connection.exists():
            time.sleep(processes.POLL)
        remote = Remote(Connection(**read_json(folder.connection)), name)
        jobs = [Job.from_json(job) for job in plan["jobs"] if plan["submitters"][job["experiment"]] == name]
        with remote.client:
            failures = Simulation(folder, read_json(folder / CONFIG), remote, plan["divided"], terminal).run(
                jobs
            )
    finally:
        sys.stderr = terminal
        done.set()
        journal.add(folder, ended=1)
    if failures:
        failures = list(dict.fromkeys(failures))
        more = [f"and {len(failures) - MOST_NAMED:,} more"] * (len(failures) > MOST_NAMED)
        lines = [*failures[:MOST_NAMED], *more, f"The traceback is in {folder / CLUSTER_LOG}"]
        raise StudyError("\n".join(lines))


def simulate(folder: Folder, experiment: str) -> None:
    """Finish an experiment, and list its shards."""
    folder = Folder(folder.path.resolve())
    plan = read_json(folder / PLAN)
    if processes.SERVICE in os.environ and plan["submitters"].get(experiment) == experiment:
        _submit(folder, experiment, plan)
    manifest = {
        key: list(shards.intact(folder / SHARDS, key, replicates, box))
        for replicates, box, keys in plan["experiments"][experiment]["series"]
        for key in keys
    }
    write_json(folder.manifest(experiment), manifest)


def assemble(folder: Folder, receipt: str, key: str) -> None:
    import logging

    from gpstudy.study.config import parse_study
    from gpstudy.study.store.cube import write_cube

    logging.getLogger("asyncio").disabled = True  # on a full disk, it repeats the error for every write
    study, workspace = parse_study(read_json(folder / CONFIG)), folder.workspace("assemble")
    write_cube(study, folder / SHARDS, workspace / "new")
    if (folder / CUBE).exists():
        (folder / CUBE).rename(workspace / "old")
    (workspace / "new").rename(folder / CUBE)
    shutil.rmtree(workspace)
    receipts.issue(folder, Path(receipt), key, [folder / CUBE])


def check(folder: Folder, receipt: str, key: str) -> None:
    """Its receipt lists the contradictions that fail the run."""
    from gpstudy.claims import judge, summarise
    from gpstudy.study.own_claims import stored_claims
    from gpstudy.study.store.cube import open_cube

    cube, written = open_cube(folder / CUBE), [folder / VERDICTS]
    for name, table in summarise(cube).items():
        written.append(folder / "tables" / f"{name}.csv")
        write_bytes(written[-1], table.to_csv(index=False).encode())
    verdicts = judge(cube, stored_claims(read_json(folder / CONFIG)))
    write_json(folder / VERDICTS, [verdict.as_json() for verdict in verdicts])
    failure = "{claim} (experiment {experiment}, estimator {estimator}, d = {d}, nu0 = {nu0}): {reason}"
    contradictions = [failure.format_map(verdict.as_json()) for verdict in verdicts if verdict.fails_run]
    receipts.issue(folder, Path(receipt), key, written, contradictions=contradictions)


def report(folder: Folder, receipt: str, key: str, cores: str) -> None:
    """Drawn aside and moved in file by file, which leaves others' files in figures/ and tables/ alone."""
    workspace, written, verdicts = folder.workspace("report"), [], read_json(folder / VERDICTS)
    worthwhile = max(len({row["claim"] for row in verdicts}) // CLAIMS_PER_PROCESS, 1)
    with processes.parallel_map(min(int(cores), worthwhile)) as each:
        from gpstudy.claims import CLAIMS
        from gpstudy.report import headline, write_report
        from gpstudy.study.own_claims import stored_claims
        from gpstudy.study.store.cube import open_cube

        claims = [*CLAIMS, *stored_claims(read_json(folder / CONFIG))]
        write_report(open_cube(folder / CUBE), verdicts, workspace, each, claims)
    for file in files_under(workspace):
        written.append(folder.path / file.relative_to(workspace))
        written[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, written[-1])
    receipts.issue(folder, Path(receipt), key, written, headline=headline.headline(verdicts))


def conclude(folder: Folder) -> None:
    """Fail if a theorem is contradicted."""
    contradictions = receipts.latest(folder, "check")["contradictions"]
    folder.record(status="contradicted" if contradictions else "finished")
    print(*receipts.latest(folder, "report")["headline"], sep="\n")
    print("Report:", (folder / REPORT).resolve(), flush=True)
    if contradictions:
        raise StudyError(f"{CONTRADICTED}:\n  " + "\n  ".join(contradictions))


def gate(folder: Folder) -> None:
    """The end of a run. It has no output for Snakemake to delete."""
    while processes.SERVICE in os.environ and processes.alive(int(os.environ[processes.SERVICE])):
        time.sleep(processes.POLL)  # it writes run.json too
    print("Shards: {shards_computed} computed, {shards_reused} reused".format_map(read_json(folder / RUN)))
    conclude(folder)


def rebuild(archive: Path, folder: Folder) -> None:
    """Leave the folder as a finished run would, so that it can be archived again or extended."""
    from gpstudy.study.store.archive import unpack

    unpack(archive, folder)
    receipts.issue(folder, receipts.wanted(folder, "assemble", ""), "", [folder / CUBE], unpacked=True)
    check(folder, str(receipts.wanted(folder, "check", "")), "")
    report(folder, str(receipts.wanted(folder, "report", "")), "", "1")
    conclude(folder)


STAGES: dict[str, Callable[..., None]] = {
    s.__name__: s for s in (plan, simulate, assemble, check, report, gate)
}

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # at once, whatever its threads are waiting for
    if processes.OWNER in os.environ:
        processes.end_with(int(os.environ[processes.OWNER]))
    with exit_on_error():
        STAGES[sys.argv[1]](Folder(Path(sys.argv[2])), *sys.argv[3:])
    gc.freeze()  # or the next stage waits up to 0.3 s for a last collection
