"""The limit verdicts pass on true statements, and fail on false ones."""

import numpy as np
import pytest
from in_process import outcomes, restated, simulate, verdicts

from gpstudy.claims import judge, summarise

pytestmark = pytest.mark.xdist_group("limits")
LADDER = [1, 4, 16, 64, 256]
OVERSTATED = """
import numpy as np
def cusp(x, nu0, rng):
    room = np.maximum(1 - ((x - 0.5) ** 2).sum(axis=1) / 0.49**2, 1e-300)
    return np.linalg.norm(x - 0.5, axis=1) ** (nu0 - 0.2) * np.exp(1 - 1 / room)
"""


@pytest.fixture(scope="module")
def cusps():
    return simulate(
        truth="self_similar", nu0=0.9, d=[1, 2], max_n={1: 8191, 2: 65025}, amplitudes=LADDER, bounds=[0.5, 4]
    )


@pytest.fixture(scope="module")
def paths():
    return simulate(truth="sample_path", nu0=1.25, d=1, max_n=511, replicates=40)


def relabelled(data, shift):
    return data.assign_coords(nu0=data["nu0"] + shift)


def test_the_theorems_hold_on_a_self_similar_function(cusps):
    for claim in ("ml_limit", "ml_lower_bound", "cv_lower_bound", "ml_sharpness", "cv_limit"):
        assert outcomes(cusps, claim) == {"consistent"}
    for row in verdicts(cusps, "ml_limit"):
        low, high = row["interval"]
        assert low < 0.9 + row["d"] / 2 < high < low + 0.04
        assert row["lim_inf"] <= row["lim_sup"]


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("rival", [-0.5, 0.5], ids=["nu0", "nu0 + d"])
def test_rival_predictions_are_contradicted(cusps, d, rival):
    shifted = relabelled(cusps.sel(d=[d]), rival * d)
    shifted = restated(shifted, "settings", bounds=[0.1, 4])
    assert outcomes(shifted, "ml_limit") == outcomes(shifted, "cv_limit") == {"contradicted"}
    assert outcomes(shifted, "ml_lower_bound") == {"contradicted" if rival > 0 else "consistent"}
    if d + rival != 1.5:
        assert outcomes(shifted, "ml_sharpness") == {"consistent" if rival > 0 else "contradicted"}


def test_the_cv_bound_can_fail(cusps):
    assert outcomes(relabelled(cusps, 1.3), "cv_lower_bound") == {"contradicted"}


def test_a_truth_that_overstates_its_smoothness_fails_the_run():
    truth = {"python": "mine.py:cusp", "source": OVERSTATED, "kind": "self_similar"}
    data = simulate(truth=truth, nu0=0.9, d=1, max_n=4095, estimators=["ml"])
    assert {v.claim.id for v in judge({"it": data}) if v.fails_run} == {"ml_limit", "ml_lower_bound"}


def test_a_wrong_log_determinant_is_noticed(cusps):
    for row in verdicts(cusps.assign(log_det=cusps["log_det"] / 2), "ml_limit"):
        assert row["verdict"] == "inconclusive"
        assert "log-determinant" in row["reason"]


def test_estimates_that_disagree_with_the_data_fit_are_noticed(cusps):
    assert outcomes(cusps.assign(nu=cusps["nu"] + 0.3), "ml_limit") == {"inconclusive"}
    assert outcomes(cusps.sel(amplitude=[1]), "ml_limit") == {"inconclusive"}


def test_too_few_points_are_inconclusive(cusps):
    for row in verdicts(cusps.sel(n=slice(63)), "ml_limit") + verdicts(
        cusps.sel(d=[2], n=slice(961)), "ml_limit"
    ):
        assert row["verdict"] == "inconclusive"
        assert "max_n" in row["reason"]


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
    assert outcomes(restated(cusps, attribute, **change), claim) == {"not_applicable"}


@pytest.mark.parametrize(
    ("claim", "change"),
    [
        ("support_needed", {"kind": "singular"}),
        ("random_design", {"quasi_uniform": {"1": False, "2": False}}),
    ],
)
def test_open_questions_follow_the_data_and_never_fail_a_run(cusps, claim, change):
    data = restated(cusps, "facts", **change)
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


def test_an_irregular_truth_swings_and_cannot_contradict():
    data = simulate(truth="lacunary", nu0=0.25, d=1, max_n=262143, estimators=["ml"], amplitudes=[1])
    (row,) = verdicts(data, "ml_lower_bound")
    assert row["verdict"] == "consistent"
    assert row["lim_sup"] > row["lim_inf"] + 0.1
    assert outcomes(relabelled(data, 2), "ml_lower_bound") == {"inconclusive"}


def test_intervals_cover_the_limit_over_random_settings():
    rng, covered = np.random.default_rng(20270102), 0
    for _ in range(50):
        nu0, centre = (
            rng.uniform(0.4, 1.5),
            rng.choice([0.5, 1 / 3, rng.uniform(0.35, 0.65)], p=[0.15, 0.15, 0.7]),
        )
        data = simulate(
            truth={"name": "self_similar", "centre": float(centre)},
            kernel={"lengthscale": 10 ** rng.uniform(-1.2, 0)},
            **{
                "nu0": nu0,
                "d": 1,
                "max_n": 4095,
                "estimators": ["ml"],
                "amplitudes": [0.25, *LADDER],
                "bounds": [0.5, 3],
            },
            **{"engine": "sparse", "neighbours": 8},
        )
        found = judge({"it": data})
        assert not any(verdict.fails_run for verdict in found)
        interval = next(verdict.interval for verdict in found if verdict.claim.id == "ml_limit")
        covered += interval is not None and interval[0] <= nu0 + 0.5 <= interval[1]
    assert covered >= 45


def test_copies_of_one_function_add_no_confidence():
    data = simulate(
        truth={"name": "self_similar", "centre": 0.4137}, nu0=0.5, d=1, max_n=1023, estimators="ml"
    )
    copies = data.isel(replicate=[0] * 20)
    assert verdicts(copies, "ml_limit")[0]["interval"] == pytest.approx(
        verdicts(data, "ml_limit")[0]["interval"]
    )
