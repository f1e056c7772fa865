"""Estimates of ν against the set that variance ratios rule out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from gpstudy.claims.base import Plot, Results
from gpstudy.claims.exclusion import exclusions
from gpstudy.report.figures.base import MARKERS, PREDICTED, Drawing, Row, colour, panels

_MOST_DOTS = 150  # for each experiment and d


def variance_ratio(experiments: Mapping[str, Results], rows: Sequence[Row], plot: Plot) -> Figure:
    estimators = sorted({row["estimator"] for row in rows})
    figure, axes = panels(len(estimators))
    by_estimator, labelled = dict(zip(estimators, axes, strict=True)), set()
    for name in sorted({row["experiment"] for row in rows}):
        for case, nu, excluded in exclusions(experiments[name]):
            known, key = np.flatnonzero(np.isfinite(excluded)), (case.labels["estimator"], case.d)
            some = known[np.linspace(0, len(known) - 1, min(len(known), _MOST_DOTS)).astype(int)]
            label = "" if key in labelled else f"d = {case.d}"
            by_estimator[key[0]].plot(
                excluded[some], nu[some], MARKERS[case.d - 1], color=colour(case.d - 1), ms=2, label=label
            )
            labelled.add(key)
    for estimator, ax in by_estimator.items():
        ax.update_datalim([(0.2, 0.2), (6, 6)])
        ax.set(
            xscale="log",
            yscale="log",
            xlabel="largest excluded ν",
            ylabel=r"$\hat\nu$",
            title=estimator.upper(),
        )
        ax.axline((1, 1), (2, 2), **PREDICTED)
        ax.legend(fontsize="x-small", frameon=False)
    return figure


KINDS: dict[str, Drawing] = {"exclusion": variance_ratio}
