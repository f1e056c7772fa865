"""The commands behind the workflow's rules: python -m gpstudy.stages STAGE FOLDER [ARGUMENTS].

Each imports what it needs when it runs, since a run has a simulate job for every experiment.
"""

import gc
import os
import shutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from gpstudy.study import lifeline, receipts, shards
from gpstudy.study.errors import StudyError, exit_on_error
from gpstudy.study.folder import CLUSTER_LOG, CONFIG, CUBE, PLAN, REPORT, RUN, SHARDS, VERDICTS, Folder
from gpstudy.study.integrity import files_under, read_json, write_bytes, write_json


def _service_running() -> bool:
    return lifeline.SERVICE in os.environ and lifeline.alive(int(os.environ[lifeline.SERVICE]))


def plan(folder: Folder, receipt: str, key: str) -> None:
    (folder.scratch / PLAN).replace(folder / PLAN)
    receipts.issue(folder, Path(receipt), key, [folder / PLAN])


def simulate(folder: Folder, experiment: str) -> None:
    """Wait for the shared cluster to finish an experiment, and list its shards."""
    needs = read_json(folder / PLAN)["experiments"][experiment]
    if needs["jobs"] and lifeline.SERVICE in os.environ:
        outcome, gone = folder.outcome(experiment), threading.Event()
        lifeline.when_gone(int(os.environ[lifeline.SERVICE]), gone.set)
        while not (outcome.exists() or gone.is_set()):
            time.sleep(lifeline.POLL)
        if not outcome.exists():
            sys.exit(1)  # the cause is reported once, and not by every experiment
        if failure := outcome.read_text(encoding="utf-8"):
            raise StudyError(f"{failure}\nThe traceback is in {(folder / CLUSTER_LOG).resolve()}")
    write_json(
        folder.manifest(experiment), shards.manifest(folder / SHARDS, needs["reused"], needs["replicates"])
    )


def assemble(folder: Folder, receipt: str, key: str) -> None:
    import logging

    from gpstudy.study.config import parse_study
    from gpstudy.study.cube import write_cube

    logging.getLogger("asyncio").disabled = True  # on a full disk, it repeats the error for every write
    study, workspace = parse_study(read_json(folder / CONFIG)), folder.workspace("assemble")
    manifests = {name: read_json(folder.manifest(name)) for name in study.experiments}
    write_cube(study, folder / SHARDS, manifests, workspace / "new")
    if (folder / CUBE).exists():
        (folder / CUBE).rename(workspace / "old")
    (workspace / "new").rename(folder / CUBE)
    shutil.rmtree(workspace)
    receipts.issue(folder, Path(receipt), key, [folder / CUBE])


def write_verdicts(folder: Folder) -> tuple[list[Path], list[str]]:
    """The files written, and the contradictions that fail the run."""
    from gpstudy.claims import judge, summarise
    from gpstudy.study.cube import open_cube

    cube, written = open_cube(folder / CUBE), [folder / VERDICTS]
    for name, table in summarise(cube).items():
        written.append(folder / "tables" / f"{name}.csv")
        write_bytes(written[-1], table.to_csv(index=False).encode())
    verdicts = judge(cube)
    write_json(folder / VERDICTS, [verdict.as_json() for verdict in verdicts])
    failure = "{claim} (experiment {experiment}, estimator {estimator}, d = {d}, nu0 = {nu0}): {reason}"
    return written, [failure.format_map(verdict.as_json()) for verdict in verdicts if verdict.fails_run]


def check(folder: Folder, receipt: str, key: str) -> None:
    written, contradictions = write_verdicts(folder)
    receipts.issue(folder, Path(receipt), key, written, contradictions=contradictions)


def write_page(folder: Folder, processes: int = 1) -> list[Path]:
    """Drawn aside and moved in file by file, which leaves others' files in figures/ and tables/ alone."""
    from gpstudy.study.forking import parallel_map

    workspace, written = folder.workspace("report"), []
    with parallel_map(processes, "gpstudy.report") as each:
        from gpstudy.report import write_report
        from gpstudy.study.cube import open_cube

        write_report(open_cube(folder / CUBE), read_json(folder / VERDICTS), workspace, each)
    for file in files_under(workspace):
        written.append(folder.path / file.relative_to(workspace))
        written[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, written[-1])
    return written


def report(folder: Folder, receipt: str, key: str, processes: str) -> None:
    receipts.issue(folder, Path(receipt), key, write_page(folder, int(processes)))


def conclude(folder: Folder, contradictions: list[str]) -> None:
    counts = Counter(verdict["verdict"] for verdict in read_json(folder / VERDICTS))
    print("Verdicts:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "none")
    print("Report:", (folder / REPORT).resolve(), flush=True)
    if contradictions:
        raise StudyError("the results contradict a theorem:\n  " + "\n  ".join(contradictions))


def gate(folder: Folder) -> None:
    """Fail the run if a theorem is contradicted. It has no output for Snakemake to delete."""
    contradictions = receipts.latest(folder, "check")["contradictions"]
    while _service_running():
        time.sleep(lifeline.POLL)  # it writes run.json too
    folder.record(status="contradicted" if contradictions else "finished")
    print("Shards: {shards_computed} computed, {shards_reused} reused".format_map(read_json(folder / RUN)))
    conclude(folder, contradictions)


STAGES: dict[str, Callable[..., None]] = {
    s.__name__: s for s in (plan, simulate, assemble, check, report, gate)
}

if __name__ == "__main__":
    if lifeline.OWNER in os.environ:
        lifeline.end_with(int(os.environ[lifeline.OWNER]))
    try:
        with exit_on_error():
            STAGES[sys.argv[1]](Folder(Path(sys.argv[2])), *sys.argv[3:])
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()  # or the next stage waits up to 0.3 s for a last collection
