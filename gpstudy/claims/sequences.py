"""The claim on the sequence model."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Results
from gpstudy.claims.curves import cases
from gpstudy.claims.rates import slope
from gpstudy.numerics.arithmetic import Floats

_EXACT = 1e-9


def _limit_of_alpha(n: Floats, alpha: Floats) -> Measurement:
    """α converges like 1/log n, so its limit is the exponent of n in n^α."""
    return slope(np.log(n), alpha * np.log(n)[:, None])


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
    )
]
