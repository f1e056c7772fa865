"""Batch queues: their job scripts, a Slurm that misbehaves, and the real ones."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from study.harness import SHARDS, counts, cube_bytes, finish, require_namespaces, start

from gpstudy.study.cluster.batch import QUEUES, batch_cluster, cluster_arguments
from gpstudy.study.cluster.profile import parse_profile, read_profile
from gpstudy.study.errors import StudyError

HERE = Path(__file__).parent
QUEUE = {"jobs": 2, "memory": "2GB", "walltime": "00:10:00", "interface": "lo", "poll": 1}


def job_script(name, **changes):
    options = {"use_stdin": True, "lsf_units": "kb"} if name == "lsf" else {}
    settings = read_profile(name).model_dump() | {"host": "127.0.0.1", "options": options} | changes
    with QUEUES[name][0](**cluster_arguments(parse_profile(settings), ".")) as cluster:
        return cluster.job_script()


@pytest.mark.parametrize(
    ("name", "walltime"),
    [("slurm", "-t 26:30:01"), ("pbs", "walltime=26:30:01"), ("sge", "h_rt=26:30:01"), ("lsf", "-W 26:31\n")],
)
def test_every_queues_job_script_has_tls_one_thread_and_the_same_walltime(
    name, walltime, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    script = job_script(name, walltime="1-02:30:01")
    for part in ("tls://127.0.0.1", "--tls-key", "--nthreads 1", "export OPENBLAS_NUM_THREADS=1", walltime):
        assert part in script
    with pytest.raises(StudyError, match=r"options\.security"):
        job_script(name, options={"security": None})
    for ambiguous in ("01:00", "60", 3600, "0:00:00"):
        with pytest.raises(StudyError, match="HOURS:MINUTES:SECONDS"):
            job_script(name, walltime=ambiguous)


def test_a_profiles_own_requests_to_grid_engine_take_the_place_of_ours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = job_script(
        "sge", cores=3, options={"resource_spec": "h_vmem=6G", "job_extra_directives": ["-pe mpi 3"]}
    )
    assert (script.count("-pe "), "mem_free" in script, "h_vmem=6G" in script) == (1, False, True)


# Jobs never start. Like the real squeue, this one omits a hidden partition, and obeys SQUEUE_STATES.
MOCK_SLURM = {
    "sbatch": 'if mv refuse refused 2>/dev/null; then echo "too many jobs" >&2; exit 1; fi; echo $$ | tee -a queued',
    "squeue": '[[ " $* " == *" --all "* && -z $SQUEUE_STATES ]] && cat queued; true',
    "scancel": "echo $1 >>cancelled",
}


@pytest.fixture
def mock_slurm(tmp_path, monkeypatch):
    for name, script in MOCK_SLURM.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    (tmp_path / "refuse").touch()
    return lambda jobs: batch_cluster(
        parse_profile(QUEUE | {"cluster": "slurm", "jobs": jobs, "poll": 1e-9}), "."
    )


def test_queued_jobs_are_waited_for_and_a_refused_one_is_tried_again(mock_slurm, tmp_path):
    warnings = []
    with mock_slurm(jobs=3) as cluster:
        for _ in range(10):
            cluster.tend(warnings.append)
        assert len((tmp_path / "queued").read_text().split()) == 3
        assert not (tmp_path / "cancelled").exists()
    assert ["too many jobs" in warning for warning in warnings] == [True]
    assert sorted((tmp_path / "cancelled").read_text().split()) == sorted(
        (tmp_path / "queued").read_text().split()
    )


def test_a_queue_that_takes_no_job_stops_the_run(mock_slurm):
    with mock_slurm(jobs=1) as cluster, pytest.raises(StudyError, match="too many jobs"):
        cluster.tend(print)


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "programs", "queue"),
    [
        ("slurm", ("slurmctld", "slurmd", "sbatch", "munged"), {"cluster": "slurm"}),
        (
            "grid_engine",
            ("sge_qmaster", "sge_execd", "qsub"),
            {"cluster": "sge", "jobs": 1, "cores": 2, "memory": "1GiB", "walltime": "1-01:00:00"},
        ),
    ],
    ids=["slurm", "grid_engine"],
)
def test_a_real_queue_gives_the_local_cube(project, reference, name, programs, queue):
    require_namespaces()
    if not all(map(shutil.which, (*programs, "ip"))):
        pytest.skip(f"needs {', '.join(programs)} and iproute2")
    private = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    scenario = [sys.executable, "-m", f"study.{name}_scenario", json.dumps(QUEUE | queue)]
    with tempfile.TemporaryDirectory() as folder:  # short, because it holds a socket
        words = [*private, "bash", HERE / f"{name}.sh", folder, *scenario, project.outdir, project.config]
        finish(start(list(map(str, words)), env={"CONTROL": project.control}, cwd=HERE.parent))
    assert counts(project.outdir) == (SHARDS, 0)
    assert cube_bytes(project.outdir) == cube_bytes(reference)
