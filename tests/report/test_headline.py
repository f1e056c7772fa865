from importlib.metadata import version
from pathlib import Path

import yaml
from typer.testing import CliRunner

from gpstudy.cli import app
from gpstudy.report.headline import headline

ROW = {
    "claim": "ml_limit",
    "role": "theorem",
    "experiment": "cusps",
    "estimator": "ml",
    "d": 1,
    "nu0": 0.75,
    "case": None,
}
ROW |= {
    "relation": "=",
    "predicted": 1.25,
    "estimate": 1.2499,
    "interval": [1.247, "inf"],
    "verdict": "consistent",
}


def test_a_run_ends_with_its_estimates_and_failures_come_first():
    lines = headline([ROW] * 20 + [ROW | {"verdict": "contradicted"}, ROW | {"claim": "variance_rate"}])
    assert lines[1] == "  cusps, ML, d = 1, ν₀ = 0.75: 1.25 [1.247, ∞], predicted = 1.25, contradicted"
    assert lines[-2:] == ["  and 9 more", "Verdicts: 1 contradicted, 21 consistent"]


def test_the_version_is_printed_and_cited():
    citation = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8"))
    assert CliRunner().invoke(app, ["--version"]).output == f"gpstudy {version('gpstudy')}\n"
    assert citation["version"] == version("gpstudy")
