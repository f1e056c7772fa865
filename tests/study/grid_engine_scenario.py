"""What the Grid Engine test does inside the cluster's private network."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
from study.harness import command, finish, held_workers, start, wait_for


def grid_engine(*words: str) -> str:
    return subprocess.check_output(words, text=True)


def main(queue: dict, outdir: Path, config: str) -> None:
    control = Path(os.environ["CONTROL"])
    profile = control / "sge.yaml"
    profile.write_text(json.dumps(queue | {"prologue": [f"export CONTROL={shlex.quote(str(control))}"]}))
    (control / "hold").touch()
    run = start(command("run", config, "--outdir", outdir, "--profile", profile))

    def held(but: set[int]) -> set[int]:
        assert run.poll() is None, run.stdout.read()
        return held_workers(control) - but

    [worker] = wait_for(lambda: held(set()))
    job = psutil.Process(worker).environ()["JOB_ID"]
    granted = grid_engine("qstat", "-j", job)
    assert re.search(r"parallel environment: +smp range: 2\n", granted), granted
    assert re.search(r"hard resource_list: .*mem_free=512M", granted), granted
    assert re.search(r"hard resource_list: .*h_rt=90000", granted), granted

    grid_engine("qdel", job)
    [successor] = wait_for(lambda: held({worker}))
    assert psutil.Process(successor).environ()["JOB_ID"] != job
    (control / "hold").unlink()
    finish(run)
    wait_for(lambda: not grid_engine("qstat"))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
