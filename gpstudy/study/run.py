"""One run of the workflow, as its Snakefile sees it."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpstudy.study import lifeline, receipts
from gpstudy.study.budget import describe_plan, refuse_unaffordable
from gpstudy.study.config import read_study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import NUMERICAL, fingerprint, worker_fingerprint
from gpstudy.study.folder import CLUSTER_LOG, CONFIG, DEFAULT_CONFIG, PLAN, RUN, SHARDS, Folder
from gpstudy.study.integrity import digest, read_record, write_json
from gpstudy.study.plan import make_plan
from gpstudy.study.profile import read_profile, worker_count
from gpstudy.study.worker import ENVIRONMENT

# What each stage depends on, beyond the stages before it.
STAGE_CODE = {
    "plan": (*NUMERICAL, "study/plan.py"),
    "assemble": ("study/cube.py",),
    "check": ("claims", "stages.py"),
    "report": ("report",),
}


class Run:
    """A config, and the state of its output folder. Nothing is written before `start`."""

    def __init__(
        self, config: Path, outdir: Path, profile: str = "local", overrides: Mapping[str, Any] | None = None
    ) -> None:
        self.study, self.profile = read_study(config, overrides), read_profile(profile)
        self.folder = Folder(outdir)
        self.folder.refuse_if_foreign()
        self.plan = make_plan(self.study, self.folder / SHARDS)
        self.service: subprocess.Popen[bytes] | None = None

    @classmethod
    def from_snakemake(cls, configfiles: Sequence[Path], settings: Mapping[str, Any]) -> "Run":
        """From --configfile and --config, where `outdir` and `profile` stand beside the study's own keys."""
        if len(configfiles) > 1:
            raise StudyError("give one --configfile; a study is one file")
        overrides = dict(settings)
        outdir, profile = str(overrides.pop("outdir", "results")), str(overrides.pop("profile", "local"))
        if "{" in outdir or "}" in outdir:
            raise StudyError("outdir: Snakemake reads braces as wildcards; rename it, or use `gpstudy run`")
        run = cls(Path(configfiles[0]) if configfiles else DEFAULT_CONFIG, Path(outdir), profile, overrides)
        run.refuse_unaffordable()
        return run

    def refuse_unaffordable(self) -> None:
        refuse_unaffordable(self.study, self.plan, self.profile, self.folder.path)

    def describe(self, cores: int) -> str:
        return describe_plan(self.study, self.plan, worker_count(self.profile, cores))

    def stages(self) -> tuple[dict[str, str], dict[str, str]]:
        """By stage: the hash of all that it depends on, and the receipt that shows it to be up to date."""
        keys, key = {}, digest(self.study.model_dump(mode="json", exclude={"archive"}))
        for stage, code in STAGE_CODE.items():
            key = keys[stage] = digest([key, fingerprint(*code)])
        unfinished = any(
            needs.jobs or read_record(self.folder.manifest(name)) != needs.reused
            for name, needs in self.plan.experiments.items()
        )
        self.receipts = {
            stage: receipts.wanted(self.folder, stage, keys[stage], stale=unfinished) for stage in keys
        }
        return keys, {stage: str(path) for stage, path in self.receipts.items()}

    def start(self, cores: int, experiments: Sequence[str]) -> None:
        """Take the folder, and start the cluster if any of the experiments has work left."""
        lock = self.folder.claim()
        self.began = time.monotonic()
        self._clear_scratch()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(
            self.folder / RUN,
            {"status": "unfinished", "started": started, "cluster": self.profile.cluster, "cores": cores}
            | {"shards_computed": 0, "shards_reused": self.plan.shards_reused},
        )
        write_json(self.folder / CONFIG, self.study.model_dump(mode="json"))
        os.environ[lifeline.OWNER] = str(os.getpid())
        os.environ.pop(lifeline.SERVICE, None)
        if any(self.plan.experiments[name].jobs for name in experiments):
            self._start_service(cores, experiments, lock)
        write_json(self.folder.scratch / PLAN, asdict(self.plan))  # for the rule `plan`, if that runs

    def _start_service(self, cores: int, experiments: Sequence[str], lock: int) -> None:
        orders = {
            "experiments": experiments,
            "cores": cores,
            "profile": self.profile.model_dump(mode="json"),
            "code": worker_fingerprint(),
            "plan_receipt": str(self.receipts["plan"].resolve()),
        }
        # In a session of its own, it outlives Ctrl-C or a killed group for long enough to cancel its jobs.
        self.service = service = subprocess.Popen(
            [sys.executable, "-P", "-m", "gpstudy.study.service"],
            stdin=subprocess.PIPE,
            cwd=self.folder.path,
            env=os.environ | ENVIRONMENT,
            pass_fds=[lock],
            start_new_session=True,
        )
        assert self.service.stdin
        with self.service.stdin as pipe:
            pipe.write(json.dumps(orders).encode())
        os.environ[lifeline.SERVICE] = str(self.service.pid)
        atexit.register(self._stop_service)
        snakemakes = signal.getsignal(signal.SIGTERM)

        def terminate(number: int, frame: Any) -> None:
            """Snakemake waits for its running jobs, which here means for the whole simulation."""
            service.terminate()
            if callable(snakemakes):
                snakemakes(number, frame)

        signal.signal(signal.SIGTERM, terminate)

    def _stop_service(self) -> None:
        if self.service:
            self.service.terminate()
            self.service.wait()

    def _clear_scratch(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder.scratch)

    def finish(self, success: bool) -> None:
        if self.service and (self.service.poll() or 0) < 0:
            print(
                f"error: the scheduler was killed by signal {-self.service.returncode}; see "
                f"{(self.folder / CLUSTER_LOG).resolve()}",
                file=sys.stderr,
            )
        self._stop_service()
        self._clear_scratch()
        status = read_record(self.folder / RUN).get("status")
        with suppress(*(() if success else (OSError,))):  # a full disk has been reported already
            self.folder.record(
                status="failed" if status == "unfinished" and not success else status,
                seconds=round(time.monotonic() - self.began, 1),
            )
