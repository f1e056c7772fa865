"""The limit of ν̂ with σ estimated, against values of the spectral formula that were computed by two other routes."""

from functools import cache

import pytest
from in_process import outcomes, restated, simulate, verdicts

from gpstudy.claims.profiled import spectral_limit

LIMITS = [(0.5, 0, 0.7921), (0.5, 1, 1.1814), (0.75, 0, 1.0852), (0.75, 1, 1.3989)]


@cache
def profiled(centre, nu0=0.75, max_level=120):
    truth = {"name": "self_similar", "centre": centre}
    return simulate(
        truth=truth, nu0=nu0, d=1, max_n=7, max_level=max_level, estimators="ml_profiled", amplitudes=1
    )


@pytest.mark.parametrize(("order", "thirds", "limit"), LIMITS)
def test_the_estimates_tend_to_the_minimiser_of_the_formula(order, thirds, limit):
    assert spectral_limit(order, thirds) == pytest.approx(limit, abs=2e-4)
    (row,) = verdicts(profiled([0.5, "1/3"][thirds], order), "profiled_limit")
    assert row["verdict"] == "consistent" and row["estimate"] == pytest.approx(limit, abs=0.01)


def test_the_limit_for_another_place_of_the_cusp_is_contradicted():
    moved = restated(profiled("1/3"), "settings", truth={"name": "self_similar", "centre": 0.5})
    assert outcomes(moved, "profiled_limit") == {"contradicted"}


def test_estimates_swing_only_if_the_cusp_keeps_changing_its_place():
    assert outcomes(profiled("random"), "profiled_oscillation") == {"consistent"}
    steady = restated(profiled("1/3"), "settings", truth={"name": "self_similar", "centre": "random"})
    assert outcomes(steady, "profiled_oscillation") == {"contradicted"}


def test_the_limit_for_a_singularity_of_ones_own_can_fail():
    source = "def cusp(x, nu0, rng): return abs(3 * x[:, 0] - 1) ** nu0"
    truth = {"python": "mine.py:cusp", "source": source, "kind": "singular", "any_precision": True}
    data = simulate(truth=truth, nu0=0.6, d=1, max_n=7, max_level=150, estimators="ml", amplitudes=1)
    assert outcomes(data, "boundary_singularity") == {"consistent"}
    assert outcomes(data.assign_coords(nu0=[0.8]), "boundary_singularity") == {"contradicted"}
