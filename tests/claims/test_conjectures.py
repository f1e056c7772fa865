import io
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import simulate
from small_experiments import SETTINGS, small, variant

from gpstudy.claims import judge
from gpstudy.claims.base import Results
from gpstudy.claims.conjectures import Conjecture
from gpstudy.claims.formulas import Formula
from gpstudy.report import figures
from gpstudy.study.config import parse_study
from gpstudy.study.errors import StudyError


def judged(data, **claim):
    """The verdicts, after checking that none fails a run and that their figure can be drawn."""
    own = Conjecture(experiment="it", **claim).as_claim("mine", data.attrs["measure"])
    verdicts = [verdict for verdict in judge({"it": data}, [own]) if verdict.claim is own]
    assert not any(verdict.fails_run for verdict in verdicts)
    rows = json.loads(json.dumps([verdict.as_json() for verdict in verdicts], allow_nan=False))
    figures.draw(own.plot, {"it": Results.of("it", data)}, rows).savefig(io.BytesIO(), format="png", dpi=20)
    return rows


@pytest.fixture(scope="module")
def cusp():
    return variant("smooth", truth="self_similar", nu0=0.75, amplitudes=[1, 4], estimators=["ml", "cv"])


@pytest.mark.parametrize(
    ("reading", "relation", "predicted", "outcome"),
    [
        ("limit", "=", "nu0 + d/2", "consistent"),
        ("limit", "=", "nu0", "contradicted"),
        ("lim_inf", "<=", 1, "contradicted"),
        ("lim_sup", ">=", "6/5", "consistent"),
        ("limit", "=", "1/(d - 1)", "not_applicable"),
        ("limit", "=", None, "measured"),
    ],
)
def test_a_limit_of_nu_is_read_on_the_deep_levels(cusp, reading, relation, predicted, outcome):
    where = {"estimator": "ml"}
    [row] = judged(cusp, quantity="nu", where=where, reading=reading, relation=relation, predicted=predicted)
    assert (row["verdict"], row["estimator"], row["amplitude"]) == (outcome, "ml", 1)
    assert row["interval"][0] < 1.25 < row["interval"][1] and row["n"] > 1e29


def test_where_chooses_labels_and_every_other_label_gets_a_verdict(cusp):
    rows = judged(cusp, quantity="nu", where={"amplitude": 4, "nu0": "3/4"})
    assert [(row["estimator"], row["case"]) for row in rows] == [(e, "amplitude = 4") for e in ("cv", "ml")]


def test_a_designs_geometry_has_its_closed_forms():
    [ratio] = judged(small("scales"), quantity="mesh_ratio", predicted=2)
    assert ratio["estimate"] == pytest.approx(2)
    variances = small("variances")
    for predicted, outcome in (("-2*nu/d", "consistent"), ("-nu/d", "contradicted")):
        rows = judged(variances, quantity="largest", reading="rate", predicted=predicted)
        assert [(row["case"], row["verdict"]) for row in rows] == [
            ("ν = 0.5", outcome),
            ("ν = 1.25", outcome),
        ]


def test_other_variables_are_read_on_their_deep_counterparts():
    data, rough = small("scales"), {"nu0": 0.5}
    for quantity, rate in (("data_fit", "2*(nu - nu0)/d"), ("scale", "(nu - nu0)/d - 1/2")):
        for shift, outcome in (("", "consistent"), (" + 0.1", "contradicted")):
            [row] = judged(data, quantity=quantity, where=rough, reading="rate", predicted=rate + shift)
            assert row["verdict"] == outcome and row["log10_n"][-1] > 40
    [bounded] = judged(data, quantity="scale", where={"nu0": 2}, predicted=0)
    [diverging] = judged(data, quantity="data_fit", where=rough, predicted=1)
    assert bounded["verdict"] == "consistent" != diverging["verdict"]


def test_a_limit_on_paths_is_that_of_the_mean():
    where = {"model": 1, "level": 0.8}
    for predicted, holds in (("level", True), (0.6, False)):
        [row] = judged(small("paths"), quantity="coverage", where=where, predicted=predicted, resolution=0.1)
        assert (row["verdict"] == "consistent") == holds
        assert row["estimate"] == pytest.approx(0.8, abs=0.03)


def test_an_error_that_may_lie_at_the_boundary_is_not_read_on_the_deep_levels():
    data = variant("rough", truth="singular", nu=[0.25, 1.5], max_level=30)
    rows = judged(data, quantity="largest_error", reading="rate")
    assert ["log10_n" in row for row in rows] == [False, True]


@settings(max_examples=50, derandomize=True)
@given(st.floats(0.1, 9), st.floats(0.1, 9))
def test_a_formula_is_arithmetic(a, b):
    formula = Formula.parse("-a^2 + max(a - b, 0)/b * sqrt(pi)")
    assert formula.at({"a": a, "b": b}) == pytest.approx(-(a**2) + max(a - b, 0) / b * math.sqrt(math.pi))
    assert math.isnan(Formula.parse("9^9^9^9").at({}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"experiment": "scale"}, "experiment: .*did you mean 'scales'"),
        ({"quantity": "datafit"}, "quantity: .*did you mean 'data_fit'"),
        ({"quantity": "status"}, "quantity"),
        ({"where": {"estimators": "ml"}}, "did you mean 'estimator'"),
        ({"where": {"nu0": 7}}, "has 0.5, 1.5, 2.0, and not 7"),
        ({"predicted": "nu_0"}, "did you mean 'nu0'"),
        ({"predicted": "estimator"}, "no number"),
        ({"predicted": "2d"}, "write 2\\*d"),
        ({"predicted": "print('x')"}, "not arithmetic"),
        ({"predicted": "d.real"}, "not arithmetic"),
        ({"reading": "liminf"}, "did you mean 'lim_inf'"),
        ({"name": "ml_limit"}, "a built-in claim has this name"),
        ({"name": "../up"}, "cannot be a folder's"),
    ],
)
def test_a_slip_is_refused_before_any_work(change, message):
    claim = {"name": "mine", "experiment": "scales", "quantity": "scale"} | change
    experiments = {"scales": SETTINGS["scales"] | {"d": 1}}
    with pytest.raises(StudyError, match=message):
        parse_study({"seed": 1, "experiments": experiments, "claims": {claim.pop("name"): claim}})


@pytest.mark.parametrize("estimator", ["ml", "cv", "ml_profiled"])
def test_paths_under_a_wrong_lengthscale_show_their_own_smoothness(estimator):
    truth = {"name": "sample_path", "lengthscale": 0.25}
    paths = simulate(
        domain="torus", truth=truth, nu0=1.2, d=1, max_n=2**17, replicates=4, estimators=estimator
    )
    for predicted, outcome in (("nu0", "consistent"), ("nu0 + 0.15", "contradicted")):
        [row] = judged(paths, quantity="nu", predicted=predicted)
        assert row["verdict"] == outcome


def test_a_truth_without_a_kind_or_a_smoothness_is_shown_with_none():
    truth = {"python": "mine.py:f", "source": "def f(x, nu0, rng): return abs(x[:, 0] - 0.3)"}
    for stated, shown in (({}, None), ({"nu0": 0.5}, 0.5)):
        data = simulate(truth=truth, d=1, max_n=63, estimators="ml", amplitudes=1, **stated)
        assert [row["nu0"] for row in judged(data, quantity="nu")] == [shown]
