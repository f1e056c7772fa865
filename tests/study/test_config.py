import json

import jsonschema
import pytest
import yaml
from study.harness import MINE, PATHS, ROOT, STUDY, write_study

from gpstudy.study.config import parse_study, read_study
from gpstudy.study.errors import StudyError
from gpstudy.study.schema import json_schema

SHIPPED = sorted((ROOT / "config").glob("*.yaml"))


def with_paths(**changes):
    return {"seed": 1, "experiments": {"paths": PATHS | changes}}


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (STUDY | {"sed": 3}, "sed: unknown key; did you mean 'seed'?"),
        ({"experiments": {"paths": PATHS}}, "seed: this key is required"),
        ({"seed": 1, "experiments": {}}, "experiments: give at least one"),
        (with_paths(replicats=3), "experiments.paths.replicats: unknown key; did you mean 'replicates'?"),
        (
            with_paths(kernel={"lenghtscale": 1}),
            "kernel.lenghtscale: unknown key; did you mean 'lengthscale'?",
        ),
        (
            with_paths(truth={"name": "self_similar", "center": 0.5}),
            "center: unknown key; did you mean 'centre'?",
        ),
        (with_paths(truth="sample_paths"), "did you mean 'sample_path'?"),
        (with_paths(design="diadic"), "did you mean 'dyadic'?"),
        (
            with_paths(measure="smothness"),
            "paths.measure: 'smothness' is not known; did you mean 'smoothness'?",
        ),
        (with_paths(nu0=[1, -1]), "experiments.paths: nu0 must be positive for this truth"),
        (with_paths(nu0=[1, 1]), "experiments.paths.nu0: a value is listed twice"),
        (with_paths(d=[1, 2], max_n={1: 31}), "max_n"),
        (with_paths(replicates=10**12), "experiments.paths.replicates"),
        (with_paths(max_n=10**12), "max_n"),
        (with_paths(truth={"python": "truths.py:wave", "kind": "sobolef"}), "did you mean 'sobolev'?"),
        (with_paths(truth={"python": "absent.py:wave"}), "truth.python: there is no file"),
        (with_paths(truth={"python": "truths.py:wav"}), "truths.py defines no 'wav'; did you mean 'wave'?"),
        (with_paths(truth={"python": "truths.py:wave", "source": "wave = 1"}), "`source` differs"),
        ({"seed": 1, "experiments": {"../up": PATHS}}, "cannot be a folder's"),
        ({"seed": 1, "experiments": {"zarr.json": PATHS}}, "cannot be a folder's"),
        ({"seed": 1, "experiments": {"=1+1": PATHS}}, "cannot be a folder's"),
        ({"seed": 1, "experiments": {2027: PATHS}}, "put it in quotes"),
        ({"seed": 1, "experiments": {"a": PATHS, "A": PATHS}}, "cannot tell this name from 'A'"),
    ],
)
def test_a_bad_config_is_refused_before_any_work(cli, tmp_path, study, expected):
    assert expected in cli("run", write_study(tmp_path, study), "--outdir", tmp_path / "out", fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seed: 1\nexperiments:\n  a: {}\n  a: {}\n", "'a' is set twice, on lines 3 and 4"),
        ("seed: [1\n", "not valid YAML"),
        ("", "must hold `key: value` settings"),
    ],
)
def test_bad_yaml_is_explained(tmp_path, text, expected):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(StudyError, match=expected):
        read_study(tmp_path / "study.yaml")


def test_numbers_may_have_exponents(tmp_path):
    path = write_study(tmp_path, with_paths(replicates=123456789, nu0=[0.987654321]))
    path.write_text(path.read_text().replace("123456789", "1e6").replace("0.987654321", "5e-1"))
    experiment = read_study(path).experiments["paths"]
    assert (experiment.replicates, experiment.nu0) == (1_000_000, (0.5,))


def test_an_experiment_overrides_the_kernel_key_by_key():
    study = parse_study(with_paths(kernel={"scale": 3}) | {"kernel": {"scale": 2, "lengthscale": 0.7}})
    assert study.experiments["paths"].kernel.model_dump() == {"scale": 3, "lengthscale": 0.7}


def test_reading_a_config_runs_no_user_code(tmp_path):
    text = "raise SystemExit\ndef wave(x, nu0, rng): ...\n"
    study = read_study(write_study(tmp_path, {"seed": 1, "experiments": {"mine": MINE}}, truth=text))
    assert study.experiments["mine"].model_dump()["truth"]["source"] == text


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_configs_fit_the_schema_and_survive_resolving(path, tmp_path):
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(path.read_text()))), json_schema())
    study = read_study(path)
    (tmp_path / "resolved.json").write_text(study.model_dump_json())
    assert read_study(tmp_path / "resolved.json").model_dump() == study.model_dump()


def test_the_schema_refuses_a_typo_and_its_file_is_current():
    schema = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    assert schema == json_schema(), "run `make schema`"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(with_paths(replicats=3), schema)


def test_the_starter_config_is_valid_and_never_overwrites(cli, tmp_path):
    path = tmp_path / "new" / "study.yaml"
    cli("init", path)
    assert set(read_study(path).experiments) == {"paths", "cusps"}
    path.write_text("mine")
    assert "exists already" in cli("init", path, fails=True)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(12)),
            "nest fewer",
        ),
        (
            "a0: &a0 {x: 1}\n" + "".join(f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}]}}\n" for k in range(40)),
            "nest fewer",
        ),
        ("seed: 1\nexperiments: &all {one: *all}", "used inside itself"),
        ("seed: " + "[" * 2000 + "]" * 2000, "too deeply"),
    ],
    ids=["lists", "merges", "itself", "deep"],
)
def test_anchors_that_explode_are_refused_briefly(text, message, cli, tmp_path):
    (config := tmp_path / "study.yaml").write_text(text)
    output = cli("run", config, "--dry-run", fails=True)
    assert message in output
    assert len(output) < 400
