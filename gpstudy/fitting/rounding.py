"""The step to which numbers were rounded, read from the numbers themselves."""

from __future__ import annotations

import numpy as np

from gpstudy.numerics.arithmetic import Floats

_SAMPLE = 500


def resolution(values: Floats) -> float:
    """The coarsest rounding that explains all the values; where its step varies, the root mean square."""
    distinct = np.unique(values)
    sample = distinct[distinct != 0]
    sample = sample[:: 1 + len(sample) // _SAMPLE]
    if len(distinct) < 2:
        return 0.0
    steps = np.maximum(_printed_steps(sample), _binary_steps(sample))
    largest = steps.max()
    printed = largest * float(np.sqrt(np.mean((steps / largest) ** 2)))
    return float(max(printed, _common_step(distinct, largest) if len(distinct) < len(values) else 0.0))


def _printed_steps(sample: Floats) -> Floats:
    """From a fixed number of decimals, or of significant digits."""
    shortest = [np.format_float_scientific(value).split("e") for value in abs(sample)]
    decimals = np.array([len(mantissa) - 2 for mantissa, _ in shortest])
    exponents = np.array([int(exponent) for _, exponent in shortest])
    return 10.0 ** np.maximum((exponents - decimals).min(), exponents - decimals.max()).clip(min=-307)


def _binary_steps(sample: Floats) -> Floats:
    """From a fixed number of binary places, or of significant bits: float32, float16, or bits rounded away."""
    if abs(sample).max() <= np.finfo(np.float32).max:
        single = sample.astype(np.float32)
        if (single.astype(str).astype(float) == sample).all():  # printed, where otherwise they are widened
            sample = single.astype(float)
    mantissas, exponents = np.frexp(abs(sample))
    whole = np.ldexp(mantissas, 53).astype(np.int64)
    last = np.log2(whole & -whole).astype(int) - 53
    return np.ldexp(1.0, np.maximum((exponents + last).min(), exponents + last.min()))


def _common_step(distinct: Floats, error: float) -> float:
    """For whole numbers of some other unit, such as feet in metres, each known to within `error`."""
    gaps = np.diff(distinct)
    step, error = gaps.min(), error + 4 * np.spacing(abs(distinct).max())
    multiples = np.round(gaps / step)
    slack = error * (1 + multiples)
    telling = slack < step / 10
    return float(step) if telling.sum() >= 8 and (abs(gaps - multiples * step) <= slack).all() else 0.0
