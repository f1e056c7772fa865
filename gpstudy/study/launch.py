"""Running the Snakemake workflow from any folder."""

import logging
import os
from pathlib import Path

from gpstudy.study.folder import Folder
from gpstudy.study.profile import WORKFLOW
from gpstudy.study.run import Run


def available_cores() -> int:
    from dask.system import CPU_COUNT  # heeds affinity and container limits

    return CPU_COUNT


def launch(run: Run, cores: int) -> bool:
    """Whether the workflow succeeded. It runs inside the output folder, whose name no rule sees."""
    run.folder.claim()

    from snakemake.api import SnakemakeApi
    from snakemake.scheduling import greedy
    from snakemake.settings import types as settings

    os.chdir(run.folder.path)
    run.folder = Folder(Path())
    with SnakemakeApi(settings.OutputSettings(log_level_override=logging.WARNING)) as snakemake:
        try:
            workflow = snakemake.workflow(
                settings.ResourceSettings(cores=cores),
                settings.ConfigSettings(config={"run": run}, config_args=""),
                snakefile=WORKFLOW / "Snakefile",
            )
            # The folder's lock stands in for Snakemake's, which a killed run leaves behind.
            workflow.dag(settings.DAGSettings(force_incomplete=True)).execute_workflow(
                execution_settings=settings.ExecutionSettings(lock=False, keep_going=True),
                scheduling_settings=settings.SchedulingSettings(scheduler="greedy"),
                scheduler_settings=greedy.SchedulerSettings(),
            )
        except Exception as error:
            snakemake.print_exception(error)
            return False
    return True
