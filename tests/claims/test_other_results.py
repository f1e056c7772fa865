"""Each claim holds, until a wrong prediction or a broken hypothesis changes its verdict."""

import numpy as np
import pytest
from in_process import outcomes, restated, simulate, verdicts
from small_experiments import EVIDENCE, THIRD, small, variant

from gpstudy import Status


@pytest.mark.parametrize(
    ("claim", "name"), [*EVIDENCE.items(), ("constant_data", "tilted"), ("divergence_speed", "bell")]
)
def test_a_right_experiment_is_consistent(claim, name):
    assert outcomes(small(name), claim) == {"consistent"}


@pytest.mark.parametrize(
    ("claim", "labels", "outcome"),
    [
        ("variance_rate", {"nu": [0.6, 1.35]}, "contradicted"),
        ("driscoll_trace", {"nu0": [2.5]}, "contradicted"),
        ("driscoll_trace", {"nu0": [0.75]}, "contradicted"),
        ("gaussian_variance_ratio", {"lengthscale": [1, 2.2]}, "contradicted"),
        ("data_fit_rate", {"nu0": [0.6, 1.5, 2]}, "contradicted"),
        ("scale_rate", {"nu0": [0.6, 1.5, 2]}, "contradicted"),
        ("cv_scale_rate", {"nu0": [0.6, 1.5]}, "contradicted"),
        ("error_rate", {"nu0": [0.6]}, "contradicted"),
        ("fixed_scale_overconfidence", {"nu0": [0.6]}, "inconclusive"),
        ("path_coverage", {"model": ["0.8", "1.0"]}, "contradicted"),
        ("sequence_model", {"nu0": [1.6]}, "contradicted"),
    ],
)
def test_a_wrong_label_gives_a_wrong_prediction(claim, labels, outcome):
    assert outcome in outcomes(small(EVIDENCE[claim]).assign_coords(labels), claim)


@pytest.mark.parametrize(
    ("claim", "variable", "spoil"),
    [
        ("scale_score", "deep_log_data_fit", lambda data: data["deep_log_data_fit"] - data["lattice_level"]),
        ("smoothness_score", "deep_log_largest_score", lambda data: data["deep_log_largest_score"] * 2),
        ("undersmoothing_coverage", "squared_norm", lambda data: data["squared_norm"] * 0.9),
        ("undersmoothing_coverage", "largest_score", lambda data: data["largest_score"] * 30),
        ("variance_ratio", "nu", lambda data: data["nu"] / 3),
        ("constant_data", "variance", lambda data: data["variance"] + 0.01),
        ("constant_data", "mean", lambda data: data["mean"] * 0.99),
    ],
)
def test_wrong_numbers_are_contradicted(claim, variable, spoil):
    data = small(EVIDENCE[claim])
    assert "contradicted" in outcomes(data.assign({variable: spoil(data)}), claim)


@pytest.mark.parametrize(
    "claim",
    [
        "smooth_divergence",
        "variance_rate",
        "driscoll_trace",
        "data_fit_rate",
        "scale_rate",
        "cv_scale_rate",
        "error_rate",
        "scale_score",
        "smoothness_score",
    ],
)
def test_a_design_that_is_not_quasi_uniform_leaves_the_theorem_out(claim):
    data = restated(small(EVIDENCE[claim]), "facts", quasi_uniform={"1": False})
    assert outcomes(data, claim) == {"not_applicable"}


def test_a_large_multiple_of_a_self_similar_function_does_not_pass_for_smooth():
    function = {"truth": "self_similar", "nu0": 0.75, "d": 1, "max_n": 16383, "estimators": "ml"}
    for max_level, outcome in ((0, "inconclusive"), (60, "contradicted")):
        data = restated(simulate(**function, amplitudes=1000, max_level=max_level), "facts", kind="smooth")
        assert (np.diff(data["nu"].values.ravel()[-4:]) > 0).all()  # the estimates do rise
        assert outcomes(data, "smooth_divergence") == {outcome}


def test_a_short_search_does_not_show_divergence():
    assert outcomes(restated(small("smooth"), "settings", bounds=[0.2, 3]), "smooth_divergence") == {
        "inconclusive"
    }


def test_estimates_at_the_top_of_the_search_are_not_said_to_rise():
    (row,) = verdicts(small("smooth"), "smooth_divergence")
    assert row["verdict"] == "consistent" and "stay at the top" in row["reason"]


def test_slow_divergence_inside_the_gaussian_rkhs_would_be_noticed():
    data = restated(small("runge"), "facts", rkhs_lengthscales={"gaussian": 2.0})
    assert outcomes(data, "divergence_speed") == {"contradicted"}


def test_an_overstated_lengthscale_is_noticed():
    data = restated(small("lengths"), "facts", rkhs_lengthscales={"gaussian": 0.3})
    assert outcomes(data, "lengthscale_bound") == {"contradicted"}


def test_the_question_on_the_cv_scale_reads_only_cv_on_an_oversmoothed_self_similar_function():
    data = small("cv_scales")
    (row,) = verdicts(data, "cv_scale_rate")
    assert (row["role"], row["estimator"], row["nu0"], row["predicted"]) == ("question", "cv", 0.5, 0.5)
    faster = data["deep_log_data_fit"] + data["level"] * (data["estimator"] == "cv")
    spoilt = data.assign(deep_log_data_fit=faster)
    assert outcomes(spoilt, "cv_scale_rate") == {"contradicted"}
    assert verdicts(spoilt, "scale_rate") == verdicts(data, "scale_rate")
    assert not verdicts(restated(data, "facts", kind="sobolev"), "cv_scale_rate")


def test_superconvergence_holds_inside_but_not_at_the_boundary():
    found = {row["case"]: row["verdict"] for row in verdicts(small("edge"), "superconvergence")}
    assert found == {"ν = 1.5, whole cube": "contradicted", "ν = 1.5, inner half": "consistent"}


def test_nearest_neighbours_say_nothing_on_superconvergence():
    assert outcomes(variant("edge", engine="sparse"), "superconvergence") == {"inconclusive"}


def test_tilted_data_that_pass_for_constant_are_contradicted():
    data = small("tilted")
    assert "contradicted" in outcomes(data.assign(least=data["most"]), "constant_data")


def test_an_empty_excluded_set_checks_nothing():
    data = small("runge")
    assert outcomes(data.assign(data_fit=data["data_fit"] + 1e12), "variance_ratio") == {"not_applicable"}


def test_a_singularity_on_the_design_has_no_score():
    data = variant("rough", truth=THIRD | {"centre": 0.5}, max_n=63, max_level=0)
    assert outcomes(data, "fixed_scale_overconfidence") == {"not_applicable"}


def test_translates_of_another_kernel_have_no_known_norm():
    data = variant("translates", kernel={"lengthscale": 0.5}, max_n=31)
    assert outcomes(data, "undersmoothing_coverage") == {"not_applicable"}


def test_too_few_points_or_replicates_are_inconclusive():
    assert outcomes(variant("scales", max_n=15, max_level=0), "scale_rate") == {"inconclusive"}
    assert outcomes(variant("paths", replicates=2, max_n=15), "path_coverage") == {"inconclusive"}


def test_a_design_coarser_than_the_lengthscale_contradicts_nothing():
    data = variant("traces", nu=0.5, max_n=63, kernel={"lengthscale": 0.001})  # both matrices are all but I
    (row,) = verdicts(data, "driscoll_trace")
    assert row["interval"][0] > 0.9 and row["verdict"] == "inconclusive"


def test_a_singularity_next_to_a_point_of_the_design_contradicts_nothing():
    data = variant("rough", truth=THIRD | {"centre": 0.6246}, nu0=0.25, nu=1, max_n=511, max_level=0)
    (row,) = verdicts(data, "error_rate")
    assert row["interval"][0] > -0.1 and row["verdict"] == "inconclusive"


def test_sizes_that_are_not_ok_are_left_out_visibly():
    data = variant("scales", max_level=0)
    spoilt = data["n"] > 2000
    data = data.assign(
        status=data["status"].where(~spoilt, Status.data_limited),
        data_fit=data["data_fit"].where(~spoilt, 1.0),
    )
    (row,) = verdicts(data, "data_fit_rate")
    assert (
        row["verdict"] == "consistent" and "from n = 2,047 on are left out as data_limited" in row["reason"]
    )


def test_the_three_main_rates_are_found_to_within_0_02_on_a_line_and_in_the_plane():
    sizes = {"d": [1, 2], "max_n": {1: 4095, 2: 65025}}
    scales, variances = (
        variant("scales", nu0=[0.5, 1, 2], engine="sparse", max_level=0, **sizes),
        variant("variances", **sizes),
    )
    rows = (
        verdicts(scales, "scale_rate")
        + verdicts(scales, "data_fit_rate")
        + verdicts(variances, "variance_rate")
    )
    assert len(rows) == 18
    assert max(abs(row["estimate"] - row["predicted"]) for row in rows) < 0.02


def test_a_smooth_part_that_hides_the_rate_on_every_visited_size_does_not_on_deep_levels():
    hidden = {"kernel": {"lengthscale": 0.04, "scale": 50}, "nu0": 2.2, "nu": 2.5, "truth": THIRD}
    assert outcomes(variant("scales", **hidden, max_level=0), "data_fit_rate") == {"inconclusive"}
    (row,) = verdicts(variant("scales", **hidden), "data_fit_rate")
    assert row["verdict"] == "consistent" and row["estimate"] == pytest.approx(0.6, abs=1e-3)


def test_a_short_sequence_of_large_coefficients_contradicts_nothing():
    for max_n in (256, 1024, 4096):
        data = variant("sequences", nu0=1.9, amplitudes=[8, 100], max_n=max_n)
        assert outcomes(data, "sequence_model") == {"inconclusive"}


def test_a_design_that_fills_only_a_disc_is_not_quasi_uniform_in_the_cube():
    source = """
import numpy as np
def disc(n, d, rng):
    x = np.arange(1, 4 * n)[:, None] * (2 ** (np.arange(1, 3) / 3) - 1) % 1
    return x[np.linalg.norm(x - 0.5, axis=1) < RADIUS][:n]
"""
    for radius, applies in ((0.5, False), (1.0, True)):
        design = {
            "python": "mine.py:disc",
            "source": source.replace("RADIUS", str(radius)),
            "quasi_uniform": True,
        }
        rows = verdicts(variant("variances", design=design, d=2, nu=0.5, max_n=2048), "variance_rate")
        assert all(("mesh ratio" not in row["reason"]) == applies for row in rows)
        assert all((row["verdict"] != "not_applicable") == applies for row in rows)
