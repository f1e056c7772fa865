"""What the Slurm test does inside the cluster's private network."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security
from study.harness import SHARDS, command, finish, gpstudy, held_workers, shard_files, start, wait_for


def slurm(*words: str) -> str:
    return subprocess.check_output(words, text=True)


def refuses_strangers(address: str, keys: Path) -> None:
    files = {path.name.split(".")[3]: path for path in keys.glob(".dask-jobqueue.*")}
    assert {path.stat().st_mode & 0o777 for path in files.values()} == {0o600}
    own = Security(
        tls_ca_file=str(files["ca_file"]),
        tls_client_cert=str(files["cert"]),
        tls_client_key=str(files["key"]),
    )
    with Client(address, security=own) as client:
        assert client.scheduler_info()["workers"]
    stranger = Security.temporary()
    stranger.tls_ca_file = str(files["ca_file"])  # it trusts the scheduler, so the refusal is the scheduler's
    for target, security in ((address, stranger), (address.replace("tls://", "tcp://"), None)):
        with pytest.raises(OSError):
            Client(target, security=security, timeout=1)


def main(queue: dict, outdir: Path, config: str) -> None:
    control = Path(os.environ["CONTROL"])
    profile = control / "slurm.yaml"
    arguments = ("run", config, "--outdir", outdir, "--profile", profile)

    profile.write_text(json.dumps(queue | {"jobs": 1, "prologue": ["exit 1"]}))
    output = gpstudy(*arguments, fails=True)
    assert "ended before a worker connected" in output, output

    profile.write_text(json.dumps(queue))
    (control / "hold").touch()
    run = start(command(*arguments))
    struck: set[int] = set()

    def busy_job() -> str:
        def held() -> set[int]:
            assert run.poll() is None, run.stdout.read()
            return held_workers(control) - struck

        [pid] = wait_for(held)
        struck.add(pid)
        return psutil.Process(pid).environ()["SLURM_JOB_ID"]

    first = busy_job()
    wait_for(lambda: len(shard_files(outdir)) == SHARDS - 1)
    address = re.search(r"tls://\S+", slurm("scontrol", "write", "batch_script", first, "-"))[0]
    refuses_strangers(address, outdir / ".gpstudy/scratch/cluster")

    slurm("scancel", first)
    second = busy_job()
    slurm("scontrol", "update", f"JobId={second}", "EndTime=now+1")  # its wall time runs out
    wait_for(lambda: "TIMEOUT" in slurm("scontrol", "show", "job", second))
    busy_job()
    wait_for(lambda: len(set(slurm("squeue", "-h", "-t", "R", "-o", "%i").split()) - {first, second}) == 2)

    (control / "hold").unlink()
    finish(run)
    wait_for(lambda: not slurm("squeue", "-h"))
    assert not list(outdir.rglob(".dask-jobqueue.*"))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
