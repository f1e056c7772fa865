"""Smoothness estimates for Matérn Gaussian processes, and the study that tests their limits."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts without the numerical libraries.
_HOMES = {
    "run": "studies",
    "load": "studies",
    "Study": "studies",
    "sample_path": "estimators.paths",
    "estimate_smoothness": "estimators.smoothness",
    "estimate_scale": "estimators.scale",
    "estimate_lengthscale": "estimators.lengthscale",
    "estimate_parameter": "estimators.parameter",
    "estimate_sequence": "estimators.sequence",
    "fit": "fitting.procedure",
    "predict": "estimators.prediction",
    "variance_ratios": "estimators.comparison",
    "driscoll_trace": "estimators.comparison",
    "estimate_rate": "claims.rates",
    "Estimator": "estimators.objectives",
    "Status": "status",
    "Kernel": "model.kernels",
    "Radial": "model.kernels",
    "Matern": "model.matern",
    "Wendland": "model.wendland",
    "Gaussian": "model.kernels",
    "Cauchy": "model.kernels",
    "IntegratedBrownian": "model.kernels",
    "Hardy": "model.kernels",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpstudy' has no attribute {name!r}")
    return getattr(import_module(f"gpstudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
