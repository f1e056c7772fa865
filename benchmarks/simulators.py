"""Predictions of four simulators that are standard tests of emulators."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

import gpstudy
from benchmarks.timing import duration, timed

SEED = 2027


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def piston(mass, area, v0, k, p0, ta, t0):
    a = p0 * area + 19.62 * mass - k * v0 / area
    volume = area / (2 * k) * (np.sqrt(a**2 + 4 * k * p0 * v0 * ta / t0) - a)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * p0 * v0 * ta / (t0 * volume**2)))


def otl(rb1, rb2, rf, rc1, rc2, beta):
    base, load = 12 * rb2 / (rb1 + rb2), beta * (rc2 + 9)
    return ((base + 0.74) * load + 11.35 * rf + 0.74 * rf * load / rc1) / (load + rf)


def wing_weight(sw, fuel, aspect, sweep, q, taper, thickness, nz, gross, paint):
    cos = np.cos(np.radians(sweep))
    shape = (aspect / cos**2) ** 0.6 * taper**0.04 * (100 * thickness / cos) ** -0.3
    return 0.036 * sw**0.758 * fuel**0.0035 * q**0.006 * shape * (nz * gross) ** 0.49 + sw * paint


# The lower and the upper ends of the inputs.
RANGES = {
    borehole: (
        (0.05, 100, 63070, 990, 63.1, 700, 1120, 9855),
        (0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045),
    ),
    piston: ((30, 0.005, 0.002, 1000, 9e4, 290, 340), (60, 0.02, 0.01, 5000, 11e4, 296, 360)),
    otl: ((50, 25, 0.5, 1.2, 0.25, 50), (150, 70, 3, 2.5, 1.2, 300)),
    wing_weight: (
        (150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025),
        (200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08),
    ),
}
_KERNELS = {"Matérn 5/2": partial(Matern, nu=2.5), "Gaussian": RBF}


def _ours(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    return gpstudy.fit(x, y, progress=False).predict(at)["mean"].values


def _theirs(kernel: Callable, x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    model = GaussianProcessRegressor(ConstantKernel() * kernel(np.ones(x.shape[1])), normalize_y=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y).predict(at)


def against_sklearn(quick: bool, seed: int = SEED) -> Iterator[dict]:
    """The error of predictions at 2,000 random points, as a share of the response's standard deviation.

    Each figure is the geometric mean of the root mean square errors from eight Latin hypercubes, with the mean time
    of a fit and its predictions. We get the inputs in their own units. scikit-learn gets them in the unit cube, with
    a lengthscale for each and `normalize_y`.
    """
    for simulator, (low, high) in RANGES.items():
        for per_input in (10,) if quick else (10, 20):
            d, rng = len(low), np.random.default_rng(seed)
            errors, seconds = {}, {}
            for _ in range(2 if quick else 8):
                u, new = qmc.LatinHypercube(d, rng=rng).random(per_input * d), rng.random((2000, d))
                x, at = qmc.scale(u, low, high), qmc.scale(new, low, high)
                y, truth = simulator(*x.T), simulator(*at.T)
                calls = {"gpstudy": partial(_ours, x, y, at)}
                calls |= {name: partial(_theirs, kernel, u, y, new) for name, kernel in _KERNELS.items()}
                for name, call in calls.items():
                    time, mean = timed(call, 0)
                    errors.setdefault(name, []).append(np.sqrt(np.mean((mean - truth) ** 2)) / truth.std())
                    seconds.setdefault(name, []).append(time)
            typical = {name: np.exp(np.log(values).mean()) for name, values in errors.items()}
            yield {
                "Simulator": simulator.__name__.replace("_", " "),
                "n": str(per_input * d),
                **{name: f"{typical[name]:.5f} in {duration(np.mean(seconds[name]))}" for name in typical},
            }
