import io
import json

import matplotlib
import numpy as np
import pytest
from in_process import verdicts
from small_experiments import EVIDENCE, small, variant

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Results
from gpstudy.report import figures

NAME = r"_a$\b$"  # neither a formula, nor a label to hide


def draw(claim, data):
    rows = json.loads(
        json.dumps([row | {"experiment": NAME} for row in verdicts(data, claim)], allow_nan=False)
    )
    plot = next(each.plot for each in CLAIMS if each.id == claim)
    figure = figures.draw(plot, {NAME: Results.of(NAME, data)}, rows)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure


def test_every_claim_has_a_figure_with_a_caption():
    assert all(claim.plot.caption and claim.plot.kind in figures.KINDS for claim in CLAIMS)


@pytest.mark.parametrize(("claim", "name"), [*EVIDENCE.items(), ("superconvergence", "edge")])
def test_every_panel_shows_data(claim, name):
    for ax in draw(claim, small(name)).axes:
        assert any(np.isfinite(np.array(line.get_ydata(), float)).sum() > 2 for line in ax.lines)


def test_the_scale_figure_shows_the_estimates_beside_the_predicted_slope():
    data = small("scales")
    estimates, guide = draw("scale_rate", data).axes[0].lines[:2]
    log10_fit = data["deep_log_data_fit"].sel(nu0=0.5, level=150).item() / np.log(10)
    assert estimates.get_ydata()[-1] == pytest.approx((log10_fit - 150 * np.log10(2)) / 2)
    assert np.polyfit(*guide.get_data(), 1)[0] == pytest.approx(0.5)


def test_a_verdict_with_nothing_measured_still_has_its_panel():
    assert len(draw("fixed_scale_overconfidence", variant("rough", truth="self_similar", max_n=7)).axes) == 1


def test_figures_fit_a_journal_and_tell_series_apart_without_colour():
    figure = draw("scale_rate", small("scales"))
    (ax,) = figure.axes
    markers = [line.get_marker() for line in ax.lines if not line.get_label().startswith("_")]
    assert figure.get_figwidth() <= 3.5 and len(set(markers)) == len(markers) == 3
    assert ax.get_title() == "cusp at 1/2, d = 1"
    assert ax.get_legend().get_window_extent().y1 < ax.get_window_extent().y0


def test_a_users_style_is_respected():
    with matplotlib.rc_context(
        {"font.size": 13, "axes.prop_cycle": matplotlib.cycler(color=["red", "navy"])}
    ):
        (ax,) = draw("scale_rate", small("scales")).axes
    assert ax.xaxis.label.get_fontsize() == 13 and ax.lines[0].get_color() == "red"


def test_every_case_gets_a_panel_and_failures_come_first():
    rows = [{"experiment": "it", "d": 1, "nu0": k, "verdict": "consistent"} for k in range(30)]
    rows[-1]["verdict"] = "contradicted"
    first, second = figures.pages(CLAIMS[0].plot, rows)
    assert rows[-1] in first[:4] and sorted(row["nu0"] for row in first + second) == list(range(30))
