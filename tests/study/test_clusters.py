import json
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from study.harness import (
    ROOT,
    SHARDS,
    command,
    counts,
    cube_bytes,
    finish,
    held_workers,
    require_namespaces,
    shard_files,
    start,
    wait_for,
)

from gpstudy.study.batch import QUEUES, cluster_arguments
from gpstudy.study.cluster import scheduler_address
from gpstudy.study.errors import StudyError
from gpstudy.study.profile import parse_profile, read_profile

HERE = Path(__file__).parent


def write_profile(project, **settings) -> Path:
    path = project.control / "profile.yaml"
    path.write_text(yaml.safe_dump(settings))
    return path


@pytest.fixture
def dask(project):
    """Starts `dask scheduler` and `dask worker` on loopback, as a user would, and stops them afterwards."""
    file = project.control / "scheduler.json"
    with ExitStack() as stack:

        def launch(role, *arguments, **env):
            words = [
                "--host",
                "127.0.0.1",
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                file,
                *arguments,
            ]
            module = f"distributed.cli.dask_{role}"
            process = start([sys.executable, "-m", module, *map(str, words)], env=env, cwd=project.control)
            stack.enter_context(process)
            stack.callback(process.kill)
            wait_for(file.exists)
            return process

        yield launch


def test_an_existing_scheduler_gives_the_local_cube_even_after_it_is_killed(project, reference, dask):
    profile = write_profile(project, cluster="scheduler", file="scheduler.json", timeout=2)
    (project.control / "hold").touch()
    scheduler = dask("scheduler", "--port", 0)
    dask("worker", "--no-nanny", "--nthreads", 2, CONTROL=project.control)
    run = start(command(*project.arguments, "--profile", profile))
    wait_for(lambda: held_workers(project.control) or run.poll() is not None)
    scheduler.kill()
    assert "the connection to the scheduler was lost" in finish(run, fails=True)
    assert "cannot reach the scheduler" in project.run("--profile", profile, fails=True)

    (project.control / "scheduler.json").unlink()
    scheduler = dask("scheduler", "--port", 0)
    dask("worker", "--no-nanny", "--nthreads", 2, OPENBLAS_NUM_THREADS=2)
    project.run("--profile", profile)
    assert cube_bytes(project.outdir) == cube_bytes(reference)
    assert scheduler.poll() is None

    project.run()
    assert counts(project.outdir) == (0, SHARDS)


def test_workers_with_other_code_or_too_little_memory_are_refused(project, dask, tmp_path):
    profile = write_profile(project, cluster="scheduler", file="scheduler.json")
    shutil.copytree(ROOT / "gpstudy", tmp_path / "other" / "gpstudy")
    with (tmp_path / "other/gpstudy/status.py").open("a") as file:
        file.write("# edited\n")
    dask("scheduler", "--port", 0)
    small = dask("worker", "--no-nanny", "--memory-limit", "200MB")
    assert "the largest worker has 200.0 MB" in project.run("--profile", profile, fails=True)
    small.kill()
    dask("worker", "--no-nanny", PYTHONPATH=tmp_path / "other")
    assert "a worker runs other gpstudy code" in project.run("--profile", profile, fails=True)
    assert not shard_files(project.outdir)


def test_plain_tcp_beyond_loopback_needs_consent():
    """No connection is made."""
    remote = {"cluster": "scheduler", "address": "head.invalid:8786"}
    with pytest.raises(StudyError, match="without TLS"):
        scheduler_address(parse_profile(remote))
    assert scheduler_address(parse_profile(remote | {"insecure": True})) == "tcp://head.invalid:8786"
    credentials = {"tls": {"ca_file": "a", "cert": "b", "key": "c"}}
    assert scheduler_address(parse_profile(remote | credentials)) == "tls://head.invalid:8786"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"cluster": "slurn"}, "did you mean 'slurm'"),
        ({"cluster": "scheduler"}, "`address` or its `file`"),
        ({"cluster": "local", "memory": "200MB"}, "this machine has 200.0 MB"),
        (
            {"cluster": "pbs", "jobs": 1, "cores": 8, "memory": "1GB", "walltime": "1:00"},
            "each worker has 125.0 MB",
        ),
    ],
)
def test_a_profile_that_cannot_work_is_refused_before_any_work(project, cli, settings, expected):
    assert expected in cli(*project.arguments, "--profile", write_profile(project, **settings), fails=True)
    assert not project.outdir.exists()


@pytest.mark.parametrize("name", QUEUES)
def test_every_queues_job_script_uses_tls_and_one_thread(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"use_stdin": True, "lsf_units": "kb"} if name == "lsf" else {}
    profile = read_profile(name).model_copy(update={"host": "127.0.0.1", "options": options})
    with QUEUES[name][0](**cluster_arguments(profile, ".")) as cluster:
        script = cluster.job_script()
    for part in (
        "tls://127.0.0.1",
        "--tls-key",
        "--nthreads 1",
        "export OPENBLAS_NUM_THREADS=1",
        profile.walltime,
    ):
        assert part in script
    with pytest.raises(StudyError, match=r"options\.security"):
        cluster_arguments(profile.model_copy(update={"options": {"security": None}}), ".")


@pytest.mark.system
def test_a_real_slurm_gives_the_local_cube(project, reference):
    require_namespaces()
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged", "ip"))):
        pytest.skip("needs Slurm, munge and iproute2")
    queue = {
        "cluster": "slurm",
        "jobs": 2,
        "memory": "2GB",
        "walltime": "00:10:00",
        "interface": "lo",
        "poll": 1,
    }
    private = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    scenario = [
        sys.executable,
        "-m",
        "study.slurm_scenario",
        json.dumps(queue),
        project.outdir,
        project.config,
    ]
    with tempfile.TemporaryDirectory() as folder:  # short, because it holds a socket
        words = [*private, "bash", HERE / "slurm.sh", folder, *scenario]
        finish(start(list(map(str, words)), env={"CONTROL": project.control}, cwd=HERE.parent))
    assert counts(project.outdir) == (SHARDS, 0)
    assert cube_bytes(project.outdir) == cube_bytes(reference)
