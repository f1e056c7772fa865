import subprocess
import sys
import tomllib
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from study.harness import ROOT


def test_the_lock_pins_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = {pin.name: pin for pin in map(Requirement, (ROOT / "requirements.lock").read_text().splitlines())}
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin, f"{wanted} is not locked; run `make lock`"
        [exact] = pin.specifier
        assert exact.operator == "=="
        assert exact.version in wanted.specifier


def test_a_wheel_carries_the_workflow(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    ZipFile(wheel).extractall(tmp_path)
    gpstudy = [sys.executable, "-m", "gpstudy"]
    subprocess.run([*gpstudy, "init"], cwd=tmp_path, check=True)
    code = "from gpstudy.study.cluster.profile import WORKFLOW; print(WORKFLOW, end='')"
    workflow = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert workflow == str(tmp_path / "gpstudy" / "workflow")
    snakemake = [sys.executable, "-m", "snakemake", "--dry-run", "--snakefile", f"{workflow}/Snakefile"]
    assert "simulate" in subprocess.check_output(snakemake, cwd=tmp_path, text=True)
