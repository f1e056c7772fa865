"""The limit verdicts pass on true statements, and fail on false ones."""

import numpy as np
import pytest
from in_process import outcomes, restated, simulate, verdicts

from gpstudy.claims import judge, summarise

pytestmark = pytest.mark.xdist_group("limits")
CUSP = """
import numpy as np
def cusp(x, nu0, rng):
    room = np.maximum(1 - ((x - 0.5) ** 2).sum(axis=1) / 0.49**2, 1e-300)
    return np.linalg.norm(x - 0.5, axis=1) ** (nu0 - ROUGHER_BY) * np.exp(1 - 1 / room)
"""
DEEP = {"max_level": None, "max_n": 255, "amplitudes": 1}


def own_cusp(rougher_by, **declared):
    source = CUSP.replace("ROUGHER_BY", rougher_by)
    return {"python": "mine.py:cusp", "source": source, "kind": "self_similar", **declared}


@pytest.fixture(scope="module")
def cusps():
    estimators = ["ml", "cv", "ml_profiled"]
    truth = {"name": "self_similar", "centre": 0.4137}
    return simulate(truth=truth, nu0=0.9, d=[1, 2], estimators=estimators, bounds=[0.5, 4], **DEEP)


@pytest.fixture(scope="module")
def paths():
    return simulate(truth="sample_path", nu0=1.25, d=1, max_n=511, replicates=40)


def relabelled(data, shift):
    return data.assign_coords(nu0=data["nu0"] + shift)


def judged(data, claim):
    """The outcomes for the estimators that the theorems are about."""
    return outcomes(data.sel(estimator=["cv", "ml"]), claim)


def test_the_theorems_hold_on_a_self_similar_function(cusps):
    for claim in ("ml_limit", "ml_lower_bound", "cv_lower_bound", "ml_sharpness", "cv_limit"):
        assert judged(cusps, claim) == {"consistent"}
    for row in verdicts(cusps.sel(estimator=["ml"]), "ml_limit"):
        (low, high), limit = row["interval"], 0.9 + row["d"] / 2
        assert low < limit < high < low + 0.02 * row["d"]
        assert limit < row["lim_inf"] < row["lim_sup"] < limit + row["resolution"]
        assert row["n"] >= 1e100


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("sign", [-1, 1])
def test_shifting_every_stored_estimate_by_two_resolutions_fails_the_run(cusps, d, sign):
    data = cusps.sel(d=[d])
    shifted = data.assign({name: data[name] + sign * 0.1 * d for name in ("nu", "deep_nu")})
    assert "ml_limit" in {v.claim.id for v in judge({"it": shifted}) if v.fails_run}


def test_a_miss_by_less_than_the_resolution_is_no_contradiction(cusps):
    assert judged(relabelled(cusps, 0.04), "ml_limit") == {"inconclusive"}


def test_each_estimator_is_read_from_its_own_estimates(cusps):
    data = cusps.sel(d=[1])
    spoilt = data.assign(deep_nu=data["deep_nu"] + 0.3 * (data["estimator"] == "cv"))
    assert (judged(spoilt, "ml_limit"), judged(spoilt, "cv_limit")) == ({"consistent"}, {"contradicted"})


def test_a_profiled_estimator_is_summarised_against_its_own_limit():
    data = simulate(
        truth="self_similar", nu0=0.75, d=1, estimators="ml_profiled", **DEEP | {"max_level": 100}
    )
    (row,) = verdicts(data, "ml_limit")
    assert row["verdict"] == "not_applicable" and row["estimate"] == pytest.approx(1.0852, abs=0.01)
    assert (summarise({"it": data})["accuracy"]["limit"] == row["estimate"]).all()


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("rival", [-0.4, 0.5], ids=["lower", "higher"])
def test_rival_predictions_are_contradicted(cusps, d, rival):
    shifted = relabelled(cusps.sel(d=[d]), rival * d)
    shifted = restated(shifted, "settings", bounds=[0.1, 4])
    assert judged(shifted, "ml_limit") == judged(shifted, "cv_limit") == {"contradicted"}
    assert judged(shifted, "ml_lower_bound") == {"contradicted" if rival > 0 else "consistent"}
    assert judged(shifted, "ml_sharpness") == {"consistent" if rival > 0 else "inconclusive"}


def test_the_cv_bound_can_fail(cusps):
    assert outcomes(relabelled(cusps, 1.3), "cv_lower_bound") == {"contradicted"}


def test_a_float64_truth_that_overstates_its_smoothness_fails_the_run():
    data = simulate(truth=own_cusp("0.2"), nu0=0.7, d=1, estimators="ml", **DEEP)
    assert {v.claim.id for v in judge({"it": data}) if v.fails_run} == {"ml_limit", "ml_lower_bound"}


def test_a_biased_estimator_that_claims_to_be_ml_fails_the_run():
    source = "def biased(data_fit, log_det, n, nu): return data_fit * n**0.4 + log_det"
    estimator = {"python": "mine.py:biased", "source": source, "obeys": "ml"}
    (row,) = verdicts(
        simulate(truth="self_similar", nu0=0.75, d=1, estimators=[estimator], **DEEP), "ml_limit"
    )
    assert row["verdict"] == "contradicted" and row["estimate"] == pytest.approx(1.05, abs=0.005)


@pytest.mark.parametrize(("followed", "outcome"), [(12, "contradicted"), (4, "inconclusive")])
def test_a_family_is_judged_by_its_worst_member(followed, outcome):
    """With this seed one member of the twelve is rough, and it is not among the first four."""
    truth = own_cusp("0.3 * (rng.random() < 0.1)")
    data = simulate(
        1, truth=truth, nu0=0.75, d=1, estimators="ml", replicates=12, deep_replicates=followed, **DEEP
    )
    rough = (data["nu"].isel(n=-1) < data["nu"].isel(n=-1).median() - 0.1).values.ravel()
    assert rough.sum() == 1 and not rough[:4].any()
    assert outcomes(data, "ml_lower_bound") == {outcome}


def test_without_deep_levels_the_same_reading_is_inconclusive():
    data = simulate(truth={"name": "self_similar", "centre": 0.4137}, nu0=0.9, d=1, max_n=16383, amplitudes=1)
    (row,) = verdicts(data, "ml_limit")
    assert row["verdict"] == "inconclusive" and "deep levels" in row["reason"]
    assert row["interval"][0] < 1.4 < row["interval"][1]
    assert outcomes(data.sel(n=slice(63)), "ml_limit") == {"inconclusive"}


@pytest.mark.parametrize(
    ("attribute", "change", "claim"),
    [
        ("facts", {"quasi_uniform": {"1": False, "2": False}}, "ml_lower_bound"),
        ("facts", {"kind": "singular"}, "ml_limit"),
        ("facts", {"theorems": {"ml": None, "cv": None}}, "ml_limit"),
        ("facts", {"sobolev_kernel": False}, "ml_sharpness"),
        ("settings", {"bounds": [0.9, 4]}, "cv_lower_bound"),
    ],
)
def test_an_unmet_hypothesis_makes_a_claim_not_applicable(cusps, attribute, change, claim):
    assert judged(restated(cusps, attribute, **change), claim) == {"not_applicable"}


@pytest.mark.parametrize(
    ("claim", "change"),
    [
        ("support_needed", {"kind": "singular"}),
        ("random_design", {"quasi_uniform": {"1": False, "2": False}}),
    ],
)
def test_open_questions_follow_the_data_and_never_fail_a_run(cusps, claim, change):
    data = restated(cusps, "facts", **change).sel(estimator=["ml"])
    assert outcomes(data, claim) == {"consistent"}
    wrong = [v for v in judge({"it": relabelled(data, -0.3)}) if v.claim.id == claim]
    assert {(v.outcome, v.fails_run) for v in wrong} == {("contradicted", False)}


def test_path_claims(paths):
    for claim, shift in (
        ("path_ml_lower_bound", 0.1),
        ("path_cv_lower_bound", 0.6),
        ("path_consistency", -0.1),
    ):
        assert outcomes(paths, claim) == {"consistent"}
        assert outcomes(relabelled(paths, shift), claim) == {"contradicted"}
    assert (
        verdicts(paths, "path_ml_lower_bound")[0]["lim_inf"] < 1.25
    )  # raw envelopes dip, and do not contradict


def test_single_paths_are_never_contradicted(paths):
    found = [outcomes(paths.isel(replicate=[k]), "path_ml_lower_bound") for k in range(40)]
    assert "contradicted" not in set.union(*found)


def test_summaries_match_a_direct_calculation(paths):
    tables = {
        name: t.query("estimator == 'ml' and n == 127").iloc[0]
        for name, t in summarise({"it": paths}).items()
    }
    nu = paths["nu"].sel(estimator="ml").squeeze()
    errors = nu.sel(n=127).values - 1.25
    assert tables["accuracy"]["bias"] == pytest.approx(errors.mean())
    assert tables["accuracy"]["bias_mcse"] == pytest.approx(errors.std(ddof=1) / 40**0.5)
    assert tables["accuracy"]["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    tail = nu.sel(n=slice(127, None))
    assert (tables["envelopes"]["inf"], tables["envelopes"]["sup"]) == (tail.min(), tail.max())


def test_the_lacunary_function_has_two_envelopes_and_its_lower_bound_can_fail():
    """Between its terms j and 2j the estimate nears min(1/4 + t/2, 3/(2t)), for t = level/j."""
    data = simulate(truth="lacunary", nu0=0.25, d=1, estimators="ml", **DEEP)
    (row,) = verdicts(data, "ml_lower_bound")
    assert row["verdict"] == "consistent"
    assert (row["extrapolated_lim_inf"], row["extrapolated_lim_sup"]) == pytest.approx((0.75, 1), abs=0.015)
    assert outcomes(relabelled(data, 0.1), "ml_lower_bound") == {"contradicted"}
