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
from tempfile import TemporaryDirectory
from typing import Any

from gpstudy.study import processes
from gpstudy.study.budget import Budget
from gpstudy.study.cluster import journal
from gpstudy.study.cluster.profile import read_profile
from gpstudy.study.config import read_study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import NUMERICAL, text_fingerprint
from gpstudy.study.planning import make_plan
from gpstudy.study.store import receipts
from gpstudy.study.store.folder import CLUSTER_LOG, CONFIG, DEFAULT_CONFIG, PLAN, RUN, SHARDS, Folder
from gpstudy.study.store.inherit import holds_archive, inherit
from gpstudy.study.store.integrity import digest, read_record, write_bytes, write_json

# What each stage depends on, beyond the stages before it.
STAGE_CODE = {
    "plan": (*NUMERICAL, "study/planning.py"),
    "assemble": ("study/store/cube.py",),
    "check": ("claims", "stages.py"),
    "report": ("report",),
}


class Run:
    """A config, and the state of its output folder. Nothing is written before `start`."""

    def __init__(
        self,
        config: Path,
        outdir: Path,
        profile: str = "local",
        cores: int = 1,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.study, self.profile = read_study(config, overrides), read_profile(profile)
        self.folder = Folder(outdir)
        self.folder.refuse_if_foreign()
        self.inherited = TemporaryDirectory() if holds_archive(self.folder) else None
        if self.inherited:
            inherit(self.folder, Path(self.inherited.name))
        self.plan = make_plan(
            self.study, Path(self.inherited.name) if self.inherited else self.folder / SHARDS
        )
        self.budget = Budget(self.study, self.plan, self.profile, cores, (self.folder / SHARDS).resolve())
        self.submitters = self.plan.submitters()
        self.service: subprocess.Popen[bytes] | None = None

    @classmethod
    def from_snakemake(cls, configfiles: Sequence[Path], settings: Mapping[str, Any], cores: int) -> "Run":
        """From --configfile and --config, where `outdir` and `profile` stand beside the study's own keys."""
        if len(configfiles) > 1:
            raise StudyError("give one --configfile; a study is one file")
        overrides = dict(settings)
        outdir, profile = str(overrides.pop("outdir", "results")), str(overrides.pop("profile", "local"))
        if "{" in outdir or "}" in outdir:
            raise StudyError("outdir: Snakemake reads braces as wildcards; rename it, or use `gpstudy run`")
        run = cls(
            Path(configfiles[0]) if configfiles else DEFAULT_CONFIG, Path(outdir), profile, cores, overrides
        )
        run.refuse_unaffordable()
        return run

    def refuse_unaffordable(self) -> None:
        self.budget.refuse_unaffordable(self.folder.path)

    def awaited(self, experiment: str) -> list[str]:
        """The manifests of the other experiments whose simulate jobs compute some of this one's shards."""
        others = {
            self.submitters[self.plan.jobs[index].experiment]
            for index in self.plan.experiments[experiment].jobs
        }
        return [str(self.folder.manifest(name)) for name in sorted(others - {experiment})]

    def priority(self, experiment: str) -> int:
        """The longest task goes first, and a user's truth, whose cost may be any, before that."""
        jobs = [self.plan.jobs[index] for index in self.plan.experiments[experiment].jobs]
        return round(max((1e9 if job.needs_values else 10 * job.seconds for job in jobs), default=0))

    def stages(self) -> tuple[dict[str, str], dict[str, str]]:
        """By stage: the hash of all that it depends on, and the receipt that shows it to be up to date."""
        settings = self.study.model_dump(mode="json", exclude={"archive"})
        keys, claims, key = {}, settings.pop("claims"), digest(settings)
        for stage, code in STAGE_CODE.items():
            key = keys[stage] = digest([key, text_fingerprint(*code), claims if stage == "check" else None])
        unfinished = any(
            needs.jobs or read_record(self.folder.manifest(name)) != needs.reused
            for name, needs in self.plan.experiments.items()
        )
        return keys, {
            stage: str(receipts.wanted(self.folder, stage, keys[stage], stale=unfinished)) for stage in keys
        }

    def start(self, experiments: Sequence[str]) -> None:
        """Take the folder, and start the cluster if any of the experiments has work left."""
        lock = self.folder.claim()
        self.began = time.monotonic()
        self._clear_scratch()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(
            self.folder / RUN,
            {
                "status": "unfinished",
                "started": started,
                "cluster": self.profile.cluster,
                "cores": self.budget.cores,
            }
            | {"shards_computed": 0, "shards_reused": self.plan.shards_reused},
        )
        write_json(self.folder / CONFIG, self.study.model_dump(mode="json"))
        for note in self.plan.notes:
            print(note, file=sys.stderr)
        if self.inherited:
            shutil.copytree(self.inherited.name, self.folder / SHARDS, dirs_exist_ok=True)
        plan = asdict(self.plan) | {"submitters": self.submitters, "divided": self.budget.divided}
        write_json(self.folder.scratch / PLAN, plan)  # for the rule `plan`, if that runs
        os.environ[processes.OWNER] = str(os.getpid())
        os.environ.pop(processes.SERVICE, None)
        if submitters := set(self.submitters.values()) & set(experiments):
            self._start_service(submitters, lock)

    def _start_service(self, submitters: set[str], lock: int) -> None:
        jobs = [job for job in self.plan.jobs if self.submitters[job.experiment] in submitters]
        journal.add(self.folder, tasks=len(jobs), estimate=sum(job.seconds for job in jobs))
        write_bytes(self.folder / CLUSTER_LOG, b"")
        orders = {
            "submitters": len(submitters),
            "profile": self.profile.model_dump(mode="json"),
            "workers": self.budget.workers,
            "cap": self.budget.cap,
            "largest": asdict(max(jobs, key=lambda job: job.memory)),
        }
        # In a session of its own, it outlives Ctrl-C or a killed group for long enough to cancel its jobs.
        self.service = service = subprocess.Popen(
            [sys.executable, "-P", "-m", "gpstudy.study.cluster.service"],
            stdin=subprocess.PIPE,
            cwd=self.folder.path,
            env=os.environ | processes.ENVIRONMENT,
            pass_fds=[lock],
            start_new_session=True,
        )
        assert self.service.stdin
        with self.service.stdin as pipe:
            pipe.write(json.dumps(orders).encode())
        os.environ[processes.SERVICE] = str(self.service.pid)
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
            with suppress(ProcessLookupError, PermissionError):  # whatever a killed service has left
                os.killpg(self.service.pid, signal.SIGTERM)
            self.service = None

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
