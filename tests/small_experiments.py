"""The smallest experiments that settle each claim on rates, coverage, divergence and lengthscales."""

import math
from functools import cache

from in_process import simulate

THIRD = {"name": "self_similar", "centre": "1/3"}
SMOOTH = {"kernel": {"lengthscale": 2**0.5}, "bounds": [0.2, math.inf], "estimators": "ml"}
DEEP = {"max_level": 150}
SETTINGS = {
    "runge": {"truth": "runge", "max_n": 255, "amplitudes": 1, **SMOOTH},
    "smooth": {"truth": "runge", "max_n": 15, "amplitudes": 1, "estimators": "ml", "max_level": 100},
    "bell": {"truth": "bell", "max_n": 31, "amplitudes": 1, **SMOOTH},
    "variances": {"measure": "variance", "nu": [0.5, 1.25], "max_n": 4095},
    "traces": {"measure": "trace", "nu0": 1.5, "nu": [0.5, 1.5], "max_n": 511},
    "chebyshev": {"measure": "chebyshev", "lengthscales": [1, 2], "max_n": 32},
    "scales": {
        "measure": "scale",
        "truth": "self_similar",
        "nu0": [0.5, 1.5, 2],
        "nu": 1.5,
        "max_n": 4095,
        **DEEP,
    },
    "cv_scales": {
        "measure": "scale",
        "truth": "self_similar",
        "nu0": [0.5, 1.5],
        "nu": 1.5,
        "estimators": ["ml", "cv"],
        "max_n": 63,
        "max_level": 40,
    },
    "rough": {"measure": "prediction", "truth": THIRD, "nu0": 0.5, "nu": 1.5, "max_n": 255, **DEEP},
    "plug_in": {"measure": "prediction", "truth": THIRD, "nu0": 0.5, "nu": "ml", "max_n": 255, **DEEP},
    "edge": {"measure": "prediction", "truth": "runge", "nu": 1.5, "max_n": 511},
    "translates": {
        "measure": "prediction",
        "truth": "translates",
        "nu0": 1,
        "nu": 1,
        "max_n": 255,
        "replicates": 3,
    },
    "paths": {
        "measure": "prediction",
        "truth": "sample_path",
        "nu0": 1,
        "nu": [1, 1.2],
        "max_n": 255,
        "replicates": 150,
    },
    "constant": {"measure": "posterior", "truth": "constant", "nu": 1.5, "max_n": 3},
    "tilted": {"measure": "posterior", "truth": {"name": "constant", "tilt": 0.01}, "nu": 1.5, "max_n": 3},
    "lengths": {
        "measure": "lengthscale",
        "family": "gaussian",
        "truth": {"name": "bell", "width": 0.2},
        "max_n": 63,
        "estimators": "ml",
    },
    "sequences": {"measure": "sequence", "nu0": 1.5, "amplitudes": [1, 3], "max_n": 2**20},
}
# The experiment that bears each claim out.
EVIDENCE = {
    "smooth_divergence": "smooth",
    "divergence_speed": "runge",
    "variance_ratio": "runge",
    "variance_rate": "variances",
    "driscoll_trace": "traces",
    "gaussian_variance_ratio": "chebyshev",
    "data_fit_rate": "scales",
    "scale_rate": "scales",
    "cv_scale_rate": "cv_scales",
    "error_rate": "rough",
    "fixed_scale_overconfidence": "rough",
    "scale_score": "rough",
    "smoothness_score": "plug_in",
    "undersmoothing_coverage": "translates",
    "path_coverage": "paths",
    "constant_data": "constant",
    "lengthscale_bound": "lengths",
    "sequence_model": "sequences",
}


def variant(name, **changes):
    return simulate(**{"d": 1} | SETTINGS[name] | changes)


small = cache(variant)
