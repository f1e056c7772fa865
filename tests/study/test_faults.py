"""After each fault, the same command gives the cube of an undisturbed run."""

import errno
import io
import json
import os
import re
import shlex
import signal
import subprocess
import time

import psutil
import pytest
from study.harness import (
    SHARDS,
    command,
    counts,
    cube_bytes,
    finish,
    held_workers,
    require_namespaces,
    running,
    shard_files,
    start,
    wait_for,
)

from gpstudy.study.cluster.progress import Progress


@pytest.fixture
def held(project):
    """A run that has stored every shard but one, and whose worker waits inside the last task, beside its own child."""
    (project.control / "hold").touch()
    (project.control / "child").touch()
    process = start(command(*project.arguments), env={"CONTROL": project.control})

    def waiting():
        assert process.poll() is None, process.stdout.read()
        return any(project.control.glob("child-*")) and len(shard_files(project.outdir)) == SHARDS - 1

    try:
        wait_for(waiting)
        yield process
    finally:
        process.kill()


def assert_recovers(project, reference, lost=1):
    assert not (project.outdir / "cube.zarr" / "zarr.json").exists()
    project.run()
    assert counts(project.outdir) == (lost, SHARDS - lost)
    assert cube_bytes(project.outdir) == cube_bytes(reference)


def kill_scheduler(process):
    children = psutil.Process(process.pid).children()
    [service] = [
        c for c in children if "gpstudy.study.cluster.service" in (c.as_dict(["cmdline"])["cmdline"] or ())
    ]
    service.kill()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (kill_scheduler, "the scheduler was killed"),
        (lambda process: os.killpg(process.pid, signal.SIGKILL), ""),
        (subprocess.Popen.kill, ""),
        (lambda process: os.killpg(process.pid, signal.SIGINT), ""),
        (subprocess.Popen.terminate, "did not finish"),
    ],
    ids=["scheduler killed", "whole run killed", "first process killed", "Ctrl-C", "terminated"],
)
def test_an_interrupted_run_leaves_no_process_and_loses_no_work(project, reference, held, fault, message):
    family = psutil.Process(held.pid).children(recursive=True)
    [child] = project.control.glob("child-*")
    assert {*held_workers(project.control), int(child.name[6:])} <= {process.pid for process in family}
    fault(held)
    output = finish(held, fails=True)
    assert message in output
    assert "Traceback" not in output
    wait_for(lambda: not any(map(running, family)))
    assert json.loads((project.outdir / "run.json").read_text())["status"] != "finished"
    assert_recovers(project, reference)


def test_a_run_survives_a_second_run_and_lost_workers_and_listens_on_loopback(project, reference, held):
    family = psutil.Process(held.pid).children(recursive=True)
    sockets = [c for p in family if running(p) for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

    assert "another gpstudy run is using" in project.run(fails=True)

    [victim] = held_workers(project.control)
    os.kill(victim, signal.SIGKILL)
    [second] = wait_for(lambda: held_workers(project.control) - {victim})
    os.kill(second, signal.SIGSTOP)
    wait_for(lambda: held_workers(project.control) - {victim, second})
    (project.control / "hold").unlink()
    assert re.search("warning: .* was suspended.* experiment mine, d = 2", finish(held))
    assert counts(project.outdir) == (SHARDS, 0)
    assert cube_bytes(project.outdir) == cube_bytes(reference)


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [("raise", "ArithmeticError: no wave today"), ("crash", "every worker that tried it died")],
)
def test_a_task_that_always_fails_is_named(project, reference, behaviour, cause):
    (project.control / behaviour).touch()
    output = project.run(env={"CONTROL": project.control}, fails=True)
    assert f"experiment mine, d = 2, nu0 = 0.5, replicate 0 failed: {cause}" in output
    kept = len(shard_files(project.outdir))
    assert kept >= 2, "the other experiment goes on"
    assert_recovers(project, reference, lost=SHARDS - kept)


def test_a_leaking_truth_is_held_to_the_profiles_memory(project):
    (project.control / "leak").touch()
    (profile := project.control / "profile.yaml").write_text("{cluster: local, memory: 1GB}")
    output = project.run("--profile", profile, env={"CONTROL": project.control}, fails=True)
    assert re.search("warning: .* of memory.* experiment mine, d = 2", output)
    assert "every worker that tried it died" in output


def test_a_task_that_hangs_is_named_and_no_end_is_promised():
    totals = dict.fromkeys(("tasks", "estimate"), 1) | dict.fromkeys(("finished", "spent", "expected"), 0)
    progress = Progress(totals, terminal := io.StringIO())
    progress.started((0.0, {"worker": "tls://w:1", "key": "k", "label": "experiment mine", "seconds": 1.0}))
    progress.running["tls://w:1"].since -= 45
    for _ in range(2):
        progress.show({"tls://w:1": ["k"]}, time.monotonic())
    warning, line = terminal.getvalue().splitlines()
    assert re.match("warning: .* 0:00:4.*experiment mine", warning)
    assert line == "simulating: 0 of 1 tasks done, 1 overdue"


def test_a_disk_without_locks_is_named(project, cli, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", refuse)
    assert "Choose an output folder on another disk" in cli(*project.arguments, fails=True)


@pytest.mark.system
def test_a_full_disk_is_named_and_loses_nothing(project, reference, tmp_path):
    """The disk fills while the last task runs, so it is the writing of a shard that fails."""
    require_namespaces()
    project.outdir.mkdir()
    (project.control / "hold").touch()
    out, control = shlex.quote(str(project.outdir)), shlex.quote(str(project.control))
    run = shlex.join(command(*project.arguments))
    script = f"""
        mount -t tmpfs -o size=40m tmpfs {out}
        CONTROL={control} {run} & pid=$!
        while [ "$(find {out} -name '*.npz' | wc -l)" -lt {SHARDS - 1} ] && kill -0 $pid; do sleep 0.1; done
        cat /dev/zero > {out}/filler 2> /dev/null
        rm {control}/hold
        wait $pid && exit 1
        test -e {out}/cube.zarr/zarr.json && exit 1
        rm {out}/filler
        {run} && cp -r {out} {shlex.quote(str(tmp_path / "kept"))}
    """
    assert "the disk is full" in finish(start(["unshare", "--mount", "bash", "-c", script]))
    assert counts(tmp_path / "kept") == (1, SHARDS - 1)
    assert cube_bytes(tmp_path / "kept") == cube_bytes(reference)
