import json
import math

import pytest

from gpstudy.claims.base import Claim, Finding, Measurement, decide

THEOREM = Claim("theorem", "", "", "", lambda results: [], None)
QUESTION = Claim("question", "", "", "", lambda results: [], None, "question")


@pytest.mark.parametrize(
    ("relation", "estimate", "half_width", "expected"),
    [
        ("=", 1.01, 0.02, "consistent"),
        ("=", 1.0, 0.2, "inconclusive"),
        ("=", 1.03, 0.02, "inconclusive"),
        ("=", 1.05, 0.02, "contradicted"),
        ("=", 0.95, 0.02, "contradicted"),
        (">=", 3.0, 0.5, "consistent"),
        (">=", 1.1, 0.3, "inconclusive"),
        (">=", 0.8, 0.02, "contradicted"),
        ("<=", 0.2, 0.5, "consistent"),
        ("<=", 1.2, 0.02, "contradicted"),
    ],
)
def test_the_rule(relation, estimate, half_width, expected):
    finding = Finding(relation, 1.0, 0.05, Measurement(estimate, half_width, half_width))
    assert decide(THEOREM, "it", finding).outcome == expected
    assert decide(THEOREM, "it", finding).fails_run == (expected == "contradicted")
    assert not decide(QUESTION, "it", finding).fails_run


def test_monte_carlo_error_is_shared_among_the_comparisons():
    finding = Finding("=", 0.0, 1.0, Measurement(0.3, standard_error=0.1))
    alone, among_many = (decide(THEOREM, "it", finding, comparisons) for comparisons in (1, 100))
    assert alone.interval[1] == pytest.approx(0.3 + 0.25758, abs=1e-5)  # the normal 99.5% point
    assert (alone.outcome, among_many.outcome) == ("contradicted", "consistent")


def test_verdicts_are_strict_json():
    finding = Finding("=", math.inf, 0.0, Measurement(math.inf), details={"lim_inf": math.nan})
    row = json.loads(json.dumps(decide(THEOREM, "it", finding).as_json(), allow_nan=False))
    assert (row["predicted"], row["interval"], row["lim_inf"], row["verdict"]) == (
        "inf",
        ["inf", "inf"],
        None,
        "consistent",
    )
