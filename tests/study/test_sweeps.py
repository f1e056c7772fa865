"""Lists among the settings. A variant must be the plain experiment that it stands for."""

import json

import pytest
import xarray as xr
from study.harness import PATHS

from gpstudy.claims import judge, summarise
from gpstudy.claims.base import Results, split_sweep
from gpstudy.claims.conjectures import Conjecture
from gpstudy.report import figures
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError
from gpstudy.study.replay import choose, replay

pytestmark = pytest.mark.xdist_group("one cluster")
SMALL = PATHS | {"nu0": 0.75, "estimators": "ml", "replicates": 2}
SWEEP = SMALL | {"kernel": {"lengthscale": [0.4, "1/10"]}, "design": ["halton", "dyadic"]}


def parsed(settings, **top):
    return parse_study({"seed": 1, "experiments": {"it": settings}, **top}).experiments["it"]


def test_a_sweep_extends_and_each_variant_is_its_plain_experiment(simulate):
    plain = simulate({"it": SMALL | {"kernel": {"lengthscale": 0.1}, "design": "halton"}})
    swept = simulate({"it": SWEEP})
    assert (plain.shards, swept.shards) == (1, 3)
    group = swept.cube["it"]
    assert group["nu"].dims[:2] == ("lengthscale", "design")
    assert group["lengthscale"].values.tolist() == [0.1, 0.4]
    [own] = [own for labels, own in split_sweep(group) if labels == {"lengthscale": 0.1, "design": "halton"}]
    xr.testing.assert_equal(own, plain.cube["it"])
    assert json.loads(own.attrs["settings"]) == json.loads(plain.cube["it"].attrs["settings"])
    assert simulate({"it": SWEEP | {"kernel": {"lengthscale": [0.1, 0.2, 0.4]}}}).shards == 2

    cell = choose(swept.cube, "it", None, None, 1, ["lengthscale=2/5"])
    assert cell.labels == {"lengthscale": 0.4, "design": "dyadic"}
    assert replay(swept.cube, cell, run_code=False).agrees

    stated = {"quantity": "nu", "where": {"design": "halton"}, "predicted": "10 * lengthscale"}
    mine = Conjecture(experiment="it", **stated).as_claim("mine", "smoothness")
    rows = [verdict.as_json() for verdict in judge(swept.cube, [mine])]
    cases = [row["case"] for row in rows if row["claim"] == "path_consistency"]
    assert cases == [f"lengthscale = {a}, design = {b}" for a in (0.1, 0.4) for b in ("dyadic", "halton")]
    assert [row["predicted"] for row in rows[-2:]] == [1, 4]
    assert len(figures.draw(mine.plot, {"it": Results.of("it", group)}, rows[-2:]).axes) == 2
    assert set(summarise(swept.cube)["accuracy"]["case"]) == set(cases)


def test_variants_may_differ_in_their_variables(simulate):
    cusps = {"truth": "self_similar", "replicates": 1, "amplitudes": 1, "nu0": 0.75, "max_n": 7}
    study = parse_study({"seed": 1, "experiments": {"it": SMALL | cusps | {"design": ["dyadic", "random"]}}})
    assert [len(experiment.parts()) for experiment in study.plain_experiments()] == [2, 1]
    found = simulate({"it": SMALL | cusps | {"truth": ["self_similar", "sample_path"], "max_level": None}})
    assert ["deep_nu" in own for _, own in split_sweep(found.cube["it"])] == [False, True]
    assert {"ml_limit", "path_consistency"} <= {verdict.claim.id for verdict in judge(found.cube)}


def test_a_users_parameters_reach_their_truth(simulate):
    truth = "def line(x, nu0, rng, slope, offset=0):\n    return offset + slope * x[:, 0]\n"
    mine = {"python": "truths.py:line", "parameters": {"slope": [1, 3]}}
    settings = {"measure": "scale", "truth": mine, "nu": 0.5, "d": 1, "max_n": 7, "max_level": 0}
    scale = simulate({"it": settings}, truth=truth).cube["it"]["scale"]
    xr.testing.assert_allclose(scale.sel(slope=3, drop=True), 3 * scale.sel(slope=1, drop=True))


@pytest.mark.parametrize(
    ("changes", "labels"),
    [
        (
            {"kernel": {"lengthscale": [1, 2]}, "truth": {"name": "sample_path", "lengthscale": [3]}},
            {"lengthscale": [1, 2], "truth_lengthscale": [3]},
        ),
        (
            {"truth": {"name": "singular", "centre": ["random", [0, "1/4"], 0.5], "noise": 0.1}, "d": 2},
            {"centre": ["(0, 0.25)", "0.5", "random"]},
        ),
        (
            {"truth": ["sample_path", {"name": "translates", "count": 2}, "translates"]},
            {"truth": ["sample_path", "translates count=2", "translates count=5"]},
        ),
    ],
)
def test_dimensions_are_named_after_their_keys_and_survive_resolving(changes, labels):
    sweep = parsed(SMALL | changes)
    assert sweep.labels == labels
    assert parsed(sweep.model_dump(mode="json")).variants == sweep.variants


def test_a_list_in_the_studys_kernel_is_inherited_and_avoids_a_variables_name():
    settings = {"measure": "scale", "truth": "runge", "nu": "3/2", "d": 1, "max_n": 7}
    assert parsed(settings, kernel={"scale": [2, 1]}).labels == {"kernel_scale": [1, 2]}


@pytest.mark.parametrize(
    ("lengthscales", "message"),
    [
        ([], "kernel.lengthscale: the list is empty"),
        ([0.5, "1/2"], "listed twice"),
        ([1, -1], "kernel.lengthscale: should be greater than 0"),
        ([1, "1/0"], "kernel.lengthscale: should be a valid number"),
        (list(range(1, 2000)), "the limit is 1,000"),
    ],
)
def test_a_bad_list_is_refused(lengthscales, message):
    with pytest.raises(StudyError, match=message):
        parsed(SMALL | {"kernel": {"lengthscale": lengthscales}})
