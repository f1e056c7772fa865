"""The claims on the sources' other settings: each is borne out, can be contradicted, and has a figure."""

import io
import json
from functools import cache

import numpy as np
import pytest
from in_process import outcomes, restated, simulate, verdicts

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Results
from gpstudy.measures.base import Task
from gpstudy.measures.tolerances import compare
from gpstudy.report import figures
from gpstudy.study.config import stored_experiment

PATHS = {"truth": "sample_path", "domain": "torus", "d": 1}
LAW = PATHS | {"nu0": 0.5, "min_n": 1024, "max_n": 1024, "replicates": 8000}
SETTINGS = {
    "ratio_condition": {
        "measure": "ratio",
        "truth": "self_similar",
        "nu0": 1.5,
        "kernel": {"scale": 2},
        "d": 1,
        "max_n": 511,
        "parameter": "nu",
        "reference": 1.25,
        "values": [0.25, 0.5, 2, 3, 3.25, 3.5],
    },
    "quadrature_rate": PATHS
    | {"measure": "quadrature", "nu0": 0.75, "nu": 1, "max_n": 512, "replicates": 2000},
    "quadrature_score": {
        "measure": "quadrature",
        "truth": "self_similar",
        "nu0": 0.5,
        "nu": 1,
        "d": 1,
        "domain": "torus",
        "max_n": 1024,
    },
    "white_noise": {"measure": "white_noise", "nu0": 0.75, "amplitudes": 3, "max_n": 1e40, "replicates": 60},
    "path_normality": LAW | {"estimators": "ml", "information": True},
    "microergodic": LAW
    | {"measure": "scale", "nu": 0.5, "truth": {"name": "sample_path", "lengthscale": 0.22}},
    "kernel_flow_limit": PATHS | {"nu0": 3, "min_n": 2**10, "max_n": 2**20, "estimators": "kernel_flow"},
}


@cache
def small(claim):
    return simulate(**SETTINGS[claim])


def skewed(values):
    """With the same mean and standard deviation."""
    z = (values - values.mean()) / values.std()
    return values.mean() + values.std() * (z**2 - 1) / (z**2).std()


@pytest.mark.parametrize("claim", SETTINGS)
def test_it_is_borne_out_and_drawn(claim):
    rows = json.loads(json.dumps(verdicts(small(claim), claim), allow_nan=False))
    assert {row["verdict"] for row in rows} == {"consistent"}
    plot = next(each.plot for each in CLAIMS if each.id == claim)
    figure = figures.draw(plot, {"it": Results.of("it", small(claim))}, rows)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert all(any(len(line.get_xdata()) > 3 for line in ax.lines) for ax in figure.axes)


@pytest.mark.parametrize(
    ("claim", "variable", "spoiled"),
    [
        ("ratio_condition", "estimate", lambda theta: 0 * theta + 0.3),
        ("ratio_condition", "estimate", lambda theta: 0 * theta + 3.4),
        ("quadrature_rate", "deviation", lambda sd: sd * sd["n"] ** 0.1),
        ("quadrature_rate", "error", lambda error: error * error["n"] ** 0.2),
        ("quadrature_score", "score", lambda score: score * score["n"] ** 0.7),
        ("white_noise", "alpha", lambda alpha: alpha + 0.1),
        ("white_noise", "radius", lambda radius: radius * radius["n"] ** 0.1),
        ("white_noise", "error", lambda error: 3 * error),
        ("path_normality", "information", lambda information: 1.3 * information),
        ("path_normality", "nu", skewed),
        ("microergodic", "scale", lambda scale: 1.02 * scale),
        ("kernel_flow_limit", "nu", lambda nu: nu + 0.2),
    ],
)
def test_wrong_numbers_contradict_it(claim, variable, spoiled):
    data = small(claim)
    assert "contradicted" in outcomes(data.assign({variable: spoiled(data[variable])}), claim)


def test_all_five_ratio_conditions_rule_something_out_but_not_outside_the_reference_space():
    assert len(verdicts(small("ratio_condition"), "ratio_condition")) == 5
    rough = simulate(**SETTINGS["ratio_condition"] | {"nu0": 0.5, "kernel": {"scale": 0.01}})
    assert outcomes(rough, "ratio_condition") == {"not_applicable"}


def test_a_gap_sequence_loses_coverage_and_cannot_pass_for_a_self_similar_one():
    gaps = simulate(**SETTINGS["white_noise"] | {"nu0": 1, "gaps": True})
    assert outcomes(gaps, "white_noise") == {"consistent"}
    assert "contradicted" in outcomes(restated(gaps, "settings", gaps=False), "white_noise")
    assert outcomes(restated(small("white_noise"), "settings", gaps=True), "white_noise") == {"inconclusive"}


def test_the_scale_alone_is_not_microergodic():
    """With λ wrong, σ̂ misses σ however large n is."""
    forgotten = restated(small("microergodic"), "settings", truth={"name": "sample_path"})
    assert "contradicted" in outcomes(forgotten, "microergodic")


def test_kernel_flow_comes_within_a_hundredth_and_has_no_claim_on_the_cube():
    [row] = verdicts(small("kernel_flow_limit"), "kernel_flow_limit")
    assert row["estimate"] == pytest.approx(1, abs=0.01) and np.isfinite(row["interval"]).all()
    on_cube = restated(small("kernel_flow_limit"), "settings", domain="cube")
    assert outcomes(on_cube, "kernel_flow_limit") == {"not_applicable"}


@pytest.mark.parametrize(
    ("claim", "variable"),
    [("ratio_condition", "variance"), ("quadrature_score", "error"), ("white_noise", "error")],
)
def test_a_replay_of_a_new_measure_agrees_with_itself_and_sees_a_change(claim, variable):
    part = stored_experiment(json.loads(small(claim).attrs["settings"]))
    cell = small(claim).isel(nu0=0, d=0, replicate=0, drop=True)
    task = Task(1, 1, part.nu0[:1], range(1))
    assert max(compare(part, task, cell, cell).values()) == 0
    assert compare(part, task, cell, cell.assign({variable: 1.1 * cell[variable]}))[variable] > 1
