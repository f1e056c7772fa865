import re
import sys

from gpstudy.study.store import folder as names
from gpstudy.study.errors import exit_on_error
from gpstudy.study.run import Run

with exit_on_error():
    RUN = config.pop("run", None)  # `gpstudy run` has read the config already
    if not isinstance(RUN, Run):
        given = workflow.config_settings
        RUN = Run.from_snakemake(given.configfiles, given.config, workflow.resource_settings.cores or 1)
    # A new key asks for a new receipt, so it need not be in params, which Snakemake loads pandas to record.
    KEYS, RECEIPTS = RUN.stages()

STAGE = [sys.executable, "-P", "-m", "gpstudy.stages"]
FOLDER = str(RUN.folder.path)
PLAN = str(RUN.folder / names.PLAN)
MANIFESTS = [str(RUN.folder.manifest(name)) for name in RUN.study.experiments]
# Not a directory(): Snakemake would leave a file in it that Zarr warns about.
CUBE = str(RUN.folder / names.CUBE / "zarr.json")
VERDICTS = str(RUN.folder / names.VERDICTS)
REPORT = str(RUN.folder / names.REPORT)


wildcard_constraints:
    experiment="|".join(map(re.escape, RUN.study.experiments)),
