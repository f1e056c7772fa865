import hashlib
import json
import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
import xarray as xr
import zarr
from study.harness import MINE, PATHS, SHARDS, STUDY, TRUTH, counts, flip, gpstudy, group, write_study

from gpstudy.study.errors import StudyError
from gpstudy.study.store.seal import check_zip, write_zip

FIRST_FORMAT = Path(__file__).parent / "archive-format-1.zip"


@pytest.fixture
def archive(finished, cli, tmp_path) -> Path:
    (finished.outdir / "figures" / "private.txt").write_text("mine")
    cli("archive", finished.outdir, tmp_path / "study.zip")
    shutil.rmtree(finished.config.parent)
    return tmp_path / "study.zip"


def members(path: Path) -> dict[str, bytes]:
    with ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def repack(path: Path, contents: dict[str, bytes]) -> None:
    with ZipFile(path, "w") as file:
        for name, content in contents.items():
            file.writestr(name, content)


def test_an_archive_holds_the_run_and_describes_itself(archive, reference):
    contents = members(archive)
    assert contents["code/truths.py"].decode() == TRUTH
    assert contents["report.html"] == (reference / "report.html").read_bytes()
    assert "figures/private.txt" not in contents
    assert "numpy" in json.loads(contents["versions.json"])["versions"]
    manifest = contents.pop("MANIFEST.sha256").decode().splitlines()
    assert set(manifest) == {
        f"{hashlib.sha256(content).hexdigest()}  {name}" for name, content in contents.items()
    }
    graph = {entity["@id"]: entity for entity in json.loads(contents["ro-crate-metadata.json"])["@graph"]}
    root = graph[graph["ro-crate-metadata.json"]["about"]["@id"]]
    assert root["name"] == "Waves <&> paths"
    assert [graph[author["@id"]]["name"] for author in root["author"]] == ["The gpstudy project"]
    assert graph[root["license"]["@id"]]["name"] == "CC0-1.0"
    inside = xr.open_zarr(f"zip://cube.zarr::{archive}", group="paths", consolidated=False)
    xr.testing.assert_identical(inside.load(), group(reference, "paths"))


def test_every_changed_or_missing_byte_is_found(tmp_path):
    path = tmp_path / "small.zip"
    write_zip(path, {"a.txt": b"some text " * 5, "c/0": b"\x00\x01"})
    content = path.read_bytes()
    assert check_zip(path) == (3, True)
    for i, byte in enumerate(content):
        head, tail = content[:i], content[i + 1 :]
        for damaged in (
            head + bytes([byte ^ 1]) + tail,
            head + bytes([0 if byte else 255]) + tail,
            head + tail,
            head,
        ):
            path.write_bytes(damaged)
            with pytest.raises(StudyError, match="damaged"):
                check_zip(path)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"verdicts.json": b"[]"}, "verdicts.json has changed"),
        ({"cube.zarr/paths/zarr.json": None}, "cube.zarr/paths/zarr.json is missing"),
        ({"extra.txt": b""}, "extra.txt is not in the manifest"),
        ({"cube.zarr/../../escape": b""}, "would be unpacked outside"),
    ],
)
def test_a_changed_file_is_named_and_never_unpacked(archive, cli, tmp_path, change, expected):
    contents = members(archive)
    repack(archive, contents)
    assert "repacked" in cli("verify", archive)
    repack(archive, {name: content for name, content in (contents | change).items() if content is not None})
    assert expected in cli("verify", archive, fails=True)
    assert expected in cli("rebuild", archive, "--outdir", tmp_path / "new", fails=True)
    assert not (tmp_path / "new").exists()


def test_an_archives_code_runs_only_when_asked(archive, cli, tmp_path, reference, monkeypatch):
    witness = tmp_path / "control"
    monkeypatch.setenv("CONTROL", str(witness))
    monkeypatch.setattr(
        "gpstudy.model.plugins.Plugin.load", lambda _: pytest.fail("code from the archive ran")
    )
    assert "intact" in cli("verify", archive)
    cli("rebuild", archive, "--outdir", tmp_path / "new")
    assert (tmp_path / "new/verdicts.json").read_bytes() == (reference / "verdicts.json").read_bytes()
    assert (tmp_path / "new/report.html").stat().st_size > 1000
    assert "not empty" in cli("rebuild", archive, "--outdir", tmp_path / "new", fails=True)
    assert "--run-code" in cli("verify", archive, "--recompute", 4, fails=True)
    assert "--run-code" in cli("replay", archive, "--experiment", "mine", fails=True)
    assert "--run-code" in cli("replay", tmp_path / "new", "--experiment", "mine", fails=True)

    monkeypatch.undo()
    assert cli("verify", archive, "--recompute", 4, "--run-code").count("agrees with the cube") == 4


def test_only_a_finished_and_undamaged_run_is_archived(finished, cli, tmp_path):
    target = tmp_path / "thesis.zip"
    repack(target, {"thesis.tex": b"mine"})
    assert "choose another name" in cli("archive", finished.outdir, target, fails=True)
    assert members(target) == {"thesis.tex": b"mine"}
    flip(finished.outdir / "cube.zarr/paths/zarr.json")
    assert "has changed since the run" in cli("archive", finished.outdir, tmp_path / "a.zip", fails=True)
    (finished.outdir / "run.json").write_text('{"status": "unfinished"}')
    assert "did not finish" in cli("archive", finished.outdir, tmp_path / "a.zip", fails=True)
    assert not (tmp_path / "a.zip").exists()


def test_an_earlier_archive_is_replaced_only_when_asked(finished, cli, tmp_path):
    shutil.copy(FIRST_FORMAT, target := tmp_path / "study.zip")
    assert "--overwrite" in cli("archive", finished.outdir, target, fails=True)
    assert target.read_bytes() == FIRST_FORMAT.read_bytes()
    cli("archive", finished.outdir, target, "--overwrite")
    assert "code/truths.py" in members(target)


def test_a_study_is_extended_from_its_archive(archive, cli, tmp_path, reference):
    cli("rebuild", archive, "--outdir", rebuilt := tmp_path / "rebuilt")
    gpstudy("archive", rebuilt, tmp_path / "again.zip")
    assert "intact" in cli("verify", tmp_path / "again.zip")

    extended = STUDY["experiments"] | {"paths": PATHS | {"max_n": 63}}
    config = write_study(tmp_path / "co-author", STUDY | {"experiments": extended})
    ZipFile(archive).extractall(unzipped := tmp_path / "unzipped")
    assert f"2 to compute, {SHARDS} reused" in cli("run", config, "--outdir", unzipped, "--dry-run")
    next(path for path in (unzipped / "cube.zarr/paths/nu/c").rglob("*") if path.is_file()).unlink()
    assert "0 reused" in cli("run", config, "--outdir", unzipped, "--dry-run")

    gpstudy("run", config, "--outdir", rebuilt, "--cores", 1)
    assert counts(rebuilt) == (2, SHARDS)
    xr.testing.assert_identical(group(rebuilt, "mine"), group(reference, "mine"))
    xr.testing.assert_equal(group(rebuilt, "paths").sel(n=slice(31)), group(reference, "paths"))
    assert "agrees" in cli("replay", rebuilt, "--experiment", "paths")


def test_the_values_of_a_slow_truth_travel_with_the_archive(finished, cli, tmp_path):
    for record in finished.outdir.glob("shards/values/*/pace.json"):
        record.write_text(json.dumps({"per_call": 0, "per_point": 1.0, "pointwise": True}))
    cli("archive", finished.outdir, tmp_path / "study.zip")
    ZipFile(tmp_path / "study.zip").extractall(tmp_path / "unzipped")
    longer = {"mine": MINE | {"max_n": {1: 63, 2: 49}, "estimators": ["ml", "cv"]}}
    config = write_study(tmp_path / "co-author", STUDY | {"experiments": longer})
    output = cli("run", config, "--outdir", tmp_path / "unzipped", "--dry-run")
    assert re.findall("Truth: +(.*)", output) == ["32 values for mine at d = 1, in about 0:00:32"]


def test_replay_shows_a_replicate_and_notices_a_wrong_cube(finished, cli, tmp_path):
    arguments = ("replay", finished.outdir, "--experiment", "paths", "--nu0", 1.25, "--replicate", 4)
    output = cli(*arguments, "--plot", tmp_path / "replay.png")
    assert "nu0 = 1.25, replicate 4: agrees with the cube" in output
    assert "objective" in output
    assert (tmp_path / "replay.png").read_bytes().startswith(b"\x89PNG")
    zarr.open_array(zarr.storage.LocalStore(finished.outdir / "cube.zarr/paths/nu"))[0, 1, 0, -1, 0, 4] += (
        1e-3
    )
    assert "DIFFERS" in cli(*arguments, fails=True)
    assert "has 0 to 5" in cli(*arguments, "--replicate", 6, fails=True)


def test_an_archive_of_the_first_format_still_opens(cli, tmp_path):
    """The file is never regenerated: it stands for the archives that users have deposited."""
    assert "intact" in cli("verify", FIRST_FORMAT)
    cli("rebuild", FIRST_FORMAT, "--outdir", tmp_path / "new")
    deposited = json.loads(members(FIRST_FORMAT)["verdicts.json"])
    rebuilt = json.loads((tmp_path / "new/verdicts.json").read_text())
    assert deposited
    assert {verdict["claim"] for verdict in rebuilt} >= {verdict["claim"] for verdict in deposited}
    assert group(tmp_path / "new", "paths").nu.sel(estimator="ml", d=1).notnull().any()
