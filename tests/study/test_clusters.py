import shutil
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import yaml
from distributed import LocalCluster
from study.harness import (
    MINE,
    PATHS,
    ROOT,
    SHARDS,
    command,
    counts,
    cube_bytes,
    finish,
    held_workers,
    shard_files,
    start,
    wait_for,
    write_study,
)

from gpstudy.study.budget import Budget
from gpstudy.study.cluster.existing import scheduler_address
from gpstudy.study.cluster.local import local_cluster
from gpstudy.study.cluster.profile import Local, parse_profile
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError
from gpstudy.study.planning import make_plan

LONG = {"truth": "self_similar", "nu0": 0.75, "d": 2, "max_n": 1_046_529, "max_level": 0}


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
        file.write("Status.ok.label = 1\n")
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
            {"cluster": "pbs", "jobs": 1, "cores": 8, "memory": "1GB", "walltime": "1:00:00"},
            "each worker has 125.0 MB",
        ),
    ],
)
def test_a_profile_that_cannot_work_is_refused_before_any_work(project, cli, settings, expected):
    assert expected in cli(*project.arguments, "--profile", write_profile(project, **settings), fails=True)
    assert not project.outdir.exists()


def test_a_walltime_below_the_longest_task_is_refused_by_the_dry_run(project, cli):
    write_study(project.config.parent, {"seed": 1, "experiments": {"long": LONG}})
    profile = write_profile(project, cluster="slurm", jobs=1, memory="64GB", walltime="00:00:05")
    output = cli(*project.arguments, "--dry-run", "--profile", profile, fails=True)
    assert "walltime: 00:00:05 is too short" in output
    assert "1,046,529" in output


def budget(tmp_path, experiments, cores, memory):
    study = parse_study({"seed": 1, "experiments": experiments})
    return Budget(study, make_plan(study, tmp_path), Local(memory=memory), cores, tmp_path)


def test_as_many_workers_start_as_fit_in_memory(tmp_path):
    small = {f"e{k}": PATHS | {"nu0": 0.5 + k / 100} for k in range(100)}
    assert len(budget(tmp_path, small, 8, "64GB").workers) == 8
    large = {
        "large": {
            "measure": "scale",
            "truth": "singular",
            "nu0": 1,
            "nu": 1,
            "d": 2,
            "max_n": 2**24,
            "max_level": 0,
        }
    }
    short = budget(tmp_path, small | large, 64, "16GB")
    assert 20 < len(short.workers) < 64
    assert short.workers[0] > max(job.memory for job in short.plan.jobs) > 10 * short.workers[1]
    assert sum(short.workers) + short.driver_memory <= 16e9


def test_a_search_is_divided_only_if_it_could_leave_workers_idle(tmp_path):
    many = {f"e{k}": LONG | {"nu0": 0.5 + k / 100} for k in range(20)}
    assert budget(tmp_path, {"long": LONG}, 2, "16GB").divided
    assert not budget(tmp_path, {"long": LONG}, 1, "16GB").divided
    assert not budget(tmp_path, many, 2, "16GB").divided


def test_an_adaptive_cluster_grows_from_no_workers_and_its_keys_name_the_experiment(project):
    slow = "import time\ndef wave(x, nu0, rng):\n    time.sleep(0.1 * len(x))\n    return abs(x[:, 0] - 0.4) ** nu0\n"
    write_study(
        project.config.parent, {"seed": 1, "experiments": {"my-own": MINE | {"d": 1, "max_n": 63}}}, slow
    )
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as cluster:
        adaptive = cluster.adapt(minimum=0, maximum=2, target_duration="1s", interval="200ms", wait_count=50)
        profile = write_profile(project, cluster="scheduler", address=cluster.scheduler_address)
        project.run("--profile", profile)
        assert max(change.get("n", 0) for _, change in adaptive.log) == 2
        assert set(cluster.scheduler.task_prefixes) == {"my_own", "my_own/truth"}


def test_the_dashboard_is_served_on_loopback_only_if_asked_for(tmp_path):
    with local_cluster(Local(dashboard=True), [2**30], 2**32, str(tmp_path)) as cluster:
        address = urlsplit(cluster.dashboard)
        listening = {c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN}
        assert {ip for ip, port in listening if port == address.port} == {"127.0.0.1"}
        with closing(HTTPConnection(address.hostname, address.port)) as connection:
            connection.request("GET", address.path)
            assert b"bokeh" in connection.getresponse().read().lower()
    assert not Local().dashboard
