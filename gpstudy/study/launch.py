"""Running the Snakemake workflow from any folder."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from gpstudy.study.cluster.profile import WORKFLOW
from gpstudy.study.errors import StudyError
from gpstudy.study.run import Run
from gpstudy.study.store.folder import STATE, Folder


def available_cores() -> int:
    from dask.system import CPU_COUNT  # heeds affinity and container limits

    return CPU_COUNT


class _FailedRules(logging.Handler):
    """Jobs explain their own failures, so of Snakemake's account only the rules' names are kept."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.names: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if name := getattr(record, "rule_name", None):
            self.names.add(name)


def _find_cache_folder(folder: Folder) -> None:
    """Snakemake cannot start without one, and a cluster's home folders are often read-only."""
    cache = Path(platformdirs.user_cache_dir())
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if not os.access(cache, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str((folder / STATE / "cache").resolve())


def launch(run: Run) -> None:
    """The workflow runs inside the output folder, so that no rule sees that folder's name."""
    from snakemake.api import SnakemakeApi
    from snakemake.exceptions import WorkflowError
    from snakemake.logging import logger
    from snakemake.scheduling import greedy
    from snakemake.settings import types as settings
    from snakemake.settings.enums import Quietness

    os.chdir(run.folder.path)
    run.folder = Folder(Path())
    failed, at_once = _FailedRules(), run.budget.submitters_at_once
    _find_cache_folder(run.folder)
    with SnakemakeApi(settings.OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)) as snakemake:
        logger.addHandler(failed)
        workflow = snakemake.workflow(
            # Snakemake keeps about as many jobs going as it has cores, even those that only wait for the cluster.
            settings.ResourceSettings(
                cores=max(run.budget.cores, at_once), resources={"submitters": at_once}
            ),
            settings.ConfigSettings(config={"run": run}, config_args=""),
            snakefile=WORKFLOW / "Snakefile",
        )
        try:
            # The folder's lock stands in for Snakemake's, which a killed run leaves behind.
            workflow.dag(settings.DAGSettings(force_incomplete=True)).execute_workflow(
                execution_settings=settings.ExecutionSettings(lock=False, keep_going=True),
                scheduling_settings=settings.SchedulingSettings(scheduler="greedy"),
                scheduler_settings=greedy.SchedulerSettings(),
            )
        except WorkflowError as error:
            if failed.names == {"all"}:
                raise SystemExit(1) from None
            cause = f"it stopped in rule {', '.join(sorted(failed.names))}" if failed.names else error
            raise StudyError(f"the run did not finish: {cause}\nRepeat it; finished work is kept.") from None
