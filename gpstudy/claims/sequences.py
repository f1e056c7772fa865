"""The claim on the sequence model."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import scipy

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import cases
from gpstudy.claims.envelopes import FIRST_LEVEL, envelope_slopes, worst_member
from gpstudy.numerics.arithmetic import Floats

_EXACT = 1e-9
_DOUBT_IN_LEVEL = 1.0


def _limit_of_alpha(n: Floats, alpha: Floats) -> Measurement | None:
    """α closes in like 1/t, where t = log₂(n!)/n takes the place of the level. Replicates are averaged."""
    used = n >= 2**FIRST_LEVEL
    t, table = scipy.special.gammaln(n[used] + 1) / n[used] / math.log(2), alpha[used]
    found = envelope_slopes(t, t * table.mean(axis=1), np.zeros(len(t)), _DOUBT_IN_LEVEL)
    return worst_member([found], "=") if found else None


def _at_every_size(n: Floats, alpha: Floats) -> Measurement:
    """The estimate that lies farthest from the last one, so that one wrong value at any n shows."""
    return Measurement(float(alpha.flat[abs(alpha - alpha[-1]).argmax()]), _EXACT / 2, _EXACT / 2)


def _sequence_model(results: Results) -> Iterator[Finding]:
    for case in cases(results, "sequence", "nu0", "amplitude"):
        amplitude, random = case.labels["amplitude"], results.settings["random"]
        exact = amplitude == 1 and not random
        yield case.rate(
            case.data["alpha"],
            "=",
            case.nu0,
            _at_every_size if exact else _limit_of_alpha,
            _EXACT if exact else None,
            case=("normal, " if random else "") + f"amplitude {amplitude:g}",
            must_miss_by=0.0 if exact else case.rate_resolution,
            note="at every n" if exact else "",
            remedy="raise max_n" + (" or replicates" if random else ""),
        )


CLAIMS = [
    Claim(
        "sequence_model",
        "Slides, eq. 22",
        r"From coefficients $f_i = i^{-s}$ the estimate of $\alpha$ is $s$ at every $n$. "
        "From others that decay alike it tends to $s$.",
        r"the limit of $\alpha_n$",
        _sequence_model,
        Plot(
            "limit",
            r"$\alpha_n$",
            "Estimates of α from n coefficients that decay like i^(−s), with s (dashed) labelled ν₀. Another "
            "amplitude than 1 shifts the estimate by a multiple of 1/log n.",
        ),
    )
]
