"""Whole runs, through each entry point."""

import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import xarray as xr
from study.harness import (
    PATHS,
    ROOT,
    SHARDS,
    STUDY,
    counts,
    cube_bytes,
    finish,
    flip,
    group,
    shard_files,
    start,
    write_study,
)

from gpstudy.status import Status

OUTPUTS = ("cube.zarr", "verdicts.json", "report.html", "run.json")


def snakemake(snakefile, *arguments, cwd, fails=False):
    words = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / snakefile, "--cores", 2, *arguments]
    return finish(start(list(map(str, words)), cwd=cwd), fails=fails)


def written_at(outdir):
    return [
        (outdir / name).stat().st_mtime_ns for name in ("cube.zarr/zarr.json", "verdicts.json", "report.html")
    ]


def test_plain_xarray_opens_the_cube_without_warnings(reference):
    with warnings.catch_warnings(action="error"):
        paths, mine = group(reference, "paths"), group(reference, "mine")
        tree = xr.open_datatree(reference / "cube.zarr", engine="zarr", consolidated=False)
    assert set(tree.children) == {"paths", "mine"}
    assert paths.nu.dims == paths.status.dims == ("estimator", "nu0", "d", "n", "amplitude", "replicate")
    assert paths.nu.sel(estimator="ml", nu0=1.25, d=1, n=31).mean() == pytest.approx(1.25, abs=0.3)
    assert (mine.status.sel(d=1, n=49) == Status.not_requested).all()
    assert mine.nu.sel(d=1, n=49).isnull().all()
    assert mine.nu.sel(d=2, n=49).notnull().all()
    assert (paths.attrs["format_version"], paths.attrs["seed"], paths.attrs["measure"]) == (
        1,
        7,
        "smoothness",
    )
    assert json.loads(paths.attrs["settings"])["replicates"] == 6
    assert counts(reference) == (SHARDS, 0)


def test_snakemake_gives_the_same_bits_on_two_workers_and_then_does_nothing(tmp_path, reference):
    write_study(tmp_path).rename(tmp_path / "my study.yaml")
    outdir = tmp_path / "it's out"
    arguments = ("--configfile", "my study.yaml", "--config", f"outdir={outdir.name}")
    assert "simulate" in snakemake("Snakefile", "--dry-run", *arguments, cwd=tmp_path)
    assert not outdir.exists()
    assert "remaining" in snakemake("Snakefile", *arguments, cwd=tmp_path)
    assert cube_bytes(outdir) == cube_bytes(reference)
    assert (outdir / "report.html").read_bytes() == (reference / "report.html").read_bytes()

    before = written_at(outdir)
    shutil.rmtree(outdir / "logs")
    snakemake("workflow/Snakefile", *arguments, cwd=tmp_path)
    assert counts(outdir) == (0, SHARDS)
    assert written_at(outdir) == before
    assert not (outdir / "logs").exists(), "a cluster was started"

    snakemake("Snakefile", "--report", "workflow.html", *arguments, cwd=tmp_path)
    assert "verdicts.json" in (tmp_path / "workflow.html").read_text()


def test_a_contradiction_fails_every_run_and_keeps_the_outputs(project):
    rough = "import numpy as np\ndef wave(x, nu0, rng):\n    return np.abs(x[:, 0] - 0.5) ** 0.5\n"
    overstated = PATHS | {
        "nu0": 1.5,
        "max_n": 63,
        "amplitudes": 1,
        "replicates": 1,
        "estimators": ["ml"],
        "bounds": [0.2, 4],
    }
    overstated["truth"] = {"python": "truths.py:wave", "kind": "self_similar"}
    write_study(project.config.parent, {"seed": 1, "experiments": {"rough": overstated}}, rough)
    assert "contradict a theorem" in project.run(fails=True)
    assert "contradict a theorem" in project.run(fails=True)
    arguments = ("--configfile", project.config, "--config", "outdir=.")
    outdir = project.outdir.rename(project.control / "out")
    assert "contradict a theorem" in snakemake("Snakefile", *arguments, cwd=outdir, fails=True)
    assert counts(outdir) == (0, 2)
    assert all((outdir / name).exists() for name in OUTPUTS)


def test_edits_to_the_code_rerun_what_depends_on_them_even_without_snakemakes_records(finished, tmp_path):
    code = tmp_path / "code"
    for part in ("gpstudy", "workflow"):
        shutil.copytree(ROOT / part, code / part)

    def run_after_editing(name, line="# edited"):
        with (code / "gpstudy" / name).open("a") as file:
            file.write(line + "\n")
        shutil.rmtree(finished.outdir / ".snakemake")
        before = written_at(finished.outdir)
        finished.run(env={"PYTHONPATH": code}, cwd=tmp_path)
        return counts(finished.outdir)[0], [
            a != b for a, b in zip(before, written_at(finished.outdir), strict=True)
        ]

    assert run_after_editing("report/__init__.py") == (0, [False, False, True])
    assert run_after_editing("claims/__init__.py") == (0, [False, True, True])
    (code / "gpstudy/model/NOTES.md").write_text("notes")
    assert run_after_editing("measures/costs.py")[0] == 0
    assert run_after_editing("engines/factor.py", "TOLERANCE = 1e-6") == (SHARDS, [True, True, True])


def test_damage_to_the_cube_is_noticed_and_mended_and_others_files_stay(finished, reference, cli):
    from gpstudy.study.run import Run

    def stale():
        _, receipts = Run(finished.config, finished.outdir).stages()
        return [stage for stage, receipt in receipts.items() if not Path(receipt).exists()]

    chunk = next(path for path in (finished.outdir / "cube.zarr/paths/nu/c").rglob("*") if path.is_file())
    content = chunk.read_bytes()
    for damage in (flip, lambda path: path.write_bytes(content[:-5]), Path.unlink):
        chunk.write_bytes(content)
        assert stale() == []
        damage(chunk)
        assert stale() == ["assemble"]
        if chunk.exists():
            with pytest.raises(ValueError, match="checksum"):
                group(finished.outdir, "paths")
    flip(shard_files(finished.outdir)[0])
    mine = [finished.outdir / name for name in ("notes.txt", "figures/mine.png", "tables/mine.csv")]
    for path in mine:
        path.write_text("mine")
    finished.run()
    assert counts(finished.outdir) == (1, SHARDS - 1)
    assert cube_bytes(finished.outdir) == cube_bytes(reference)
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_folder_with_someone_elses_report_is_left_alone(project, cli):
    project.outdir.mkdir()
    (project.outdir / "report.html").write_text("mine")
    assert "choose another output folder" in cli(*project.arguments, fails=True)
    assert {path.name: path.read_text() for path in project.outdir.iterdir()} == {"report.html": "mine"}


def test_a_dry_run_counts_and_writes_nothing(finished, cli, tmp_path):
    assert f"{SHARDS} to compute, 0 reused" in cli(
        "run", finished.config, "--outdir", tmp_path / "new", "--dry-run"
    )
    assert not (tmp_path / "new").exists()
    write_study(finished.config.parent, STUDY | {"experiments": {"paths": PATHS | {"nu0": [0.75, 2]}}})
    output = cli(*finished.arguments, "--dry-run", "--profile", "slurm")
    assert "1 to compute, 1 reused" in output
    assert all(word in output for word in ("largest n", "Core-hours", "Longest task", "login node", "Disk"))


def test_prune_keeps_what_the_latest_run_and_the_named_configs_use(finished, cli, tmp_path):
    everything = shard_files(finished.outdir)
    assert "Deleted 0 shards" in cli("prune", "--outdir", finished.outdir)
    resolved = json.loads((finished.outdir / "config.resolved.json").read_text())
    del resolved["experiments"]["mine"]
    (finished.outdir / "config.resolved.json").write_text(json.dumps(resolved))
    notes = everything[0].parent / "notes.txt"
    notes.write_text("mine")
    assert "Deleted 0 shards" in cli("prune", finished.config, "--outdir", finished.outdir)
    assert "Would delete 6 shards" in cli("prune", "--outdir", finished.outdir, "--dry-run")
    assert shard_files(finished.outdir) == everything
    cli("prune", "--outdir", finished.outdir)
    assert "2 to compute, 2 reused" in cli(*finished.arguments, "--dry-run")
    assert notes.exists()
    assert not list(finished.outdir.glob("shards/values/*"))


def test_help_and_the_stages_import_nothing_heavy():
    check = "import sys, gpstudy.cli, gpstudy.stages; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", check], text=True).split())
    assert not loaded & {"numpy", "pydantic", "dask", "snakemake", "xarray"}
