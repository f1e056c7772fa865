"""Running the Snakemake workflow from any folder."""

import logging
import os
from pathlib import Path

from gpstudy.study.errors import StudyError
from gpstudy.study.folder import Folder
from gpstudy.study.profile import WORKFLOW
from gpstudy.study.run import Run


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


def launch(run: Run, cores: int) -> None:
    """The workflow runs inside the output folder, so that no rule sees that folder's name."""
    from snakemake.api import SnakemakeApi
    from snakemake.exceptions import WorkflowError
    from snakemake.logging import logger
    from snakemake.scheduling import greedy
    from snakemake.settings import types as settings
    from snakemake.settings.enums import Quietness

    os.chdir(run.folder.path)
    run.folder = Folder(Path())
    failed = _FailedRules()
    with SnakemakeApi(settings.OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)) as snakemake:
        logger.addHandler(failed)
        workflow = snakemake.workflow(
            settings.ResourceSettings(cores=cores),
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
