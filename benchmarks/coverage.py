"""How often the default fit is right on simulated data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import gpstudy
from gpstudy.engines.sampling import sample_paths
from gpstudy.model.domain import Box
from gpstudy.model.process import Model

SEED = 2027
_SIDES = {1: (300, 800), 2: (18, 28), 3: (7, 9), 4: (5, 5)}


@dataclass(frozen=True)
class Case:
    x: np.ndarray
    y: np.ndarray
    model: Model
    on_grid: bool

    @property
    def is_plain(self) -> bool:
        return not (self.model.noise or self.model.input_scales or self.model.basis == "linear")


def simulate(seed: int, number: int) -> Case:
    rng, d, on_grid = np.random.default_rng([seed, number]), 1 + number % 4, number // 4 % 2 == 0

    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    side = rng.integers(*_SIDES[d], endpoint=True)
    x = np.indices((side,) * d).reshape(d, -1).T / (side - 1) if on_grid else rng.random((side**d, d))
    scales, rotation = (), 0.0
    if d > 1 and rng.random() < 0.5:
        powers = rng.permutation([0, 1, *rng.random(d - 2)])
        scales = tuple((log_uniform(1.5, 20) ** powers).tolist())
        rotation = rng.uniform(0, np.pi) * (d == 2 and rng.random() < 0.5)
    noise = log_uniform(0.001, 0.1) * (rng.random() < 0.5)
    sloped = rng.random() < 0.3
    lengthscale = log_uniform(0.1, 0.3) * (0.5, 1, 2, 3)[d - 1]
    model = Model(
        log_uniform(0.5, 3), lengthscale, 1.0, noise, scales, rotation, "linear" if sloped else "constant"
    )
    matern, z = gpstudy.Matern(model.nu, lengthscale), rng.standard_normal((len(x), 1))
    path = sample_paths(matern, x @ model.metric(Box.around(x)), None, z).hi[:, 0]
    y = 10 + path + noise * rng.standard_normal(len(x)) + sloped * x @ rng.normal(0, 5, d)
    return Case(x, y, model, on_grid)


def of_intervals(quick: bool) -> Iterator[dict]:
    """`gpstudy.fit` with its defaults on 300 simulated sets of 300 to 800 points, half of them on grids.

    They have d = 1 to 4 and ν from 0.5 to 3. Half have noise, from 0.1% to 10% of σ. Beyond d = 1, half have
    lengthscales that differ by a factor of 1.5 to 20, and in d = 2 half of those are rotated. Three in ten have a
    linear trend. The rules of the fit were settled on other seeds. The plain model is
    `--noise 0 --isotropic --trend none`, and the same answer is the same ν to within 0.001.
    """
    cases = [simulate(SEED, number) for number in range(16 if quick else 300)]
    fits = [gpstudy.fit(case.x, case.y, progress=False) for case in cases]
    kinds = {
        "all": lambda case: True,
        **{f"d = {d}": lambda case, d=d: case.x.shape[1] == d for d in _SIDES},
        "on a grid": lambda case: case.on_grid,
        "noisy": lambda case: case.model.noise,
        "anisotropic": lambda case: case.model.input_scales,
        "with a trend": lambda case: case.model.basis == "linear",
        "none of those three": lambda case: case.is_plain,
    }
    for kind, belongs in kinds.items():
        pairs = [(case, fit) for case, fit in zip(cases, fits, strict=True) if belongs(case)]
        covers = [
            fit.nu_interval[0] <= c.model.nu <= fit.nu_interval[1] for c, fit in pairs if fit.status == "ok"
        ]
        plain = (
            gpstudy.fit(c.x, c.y, noise=0, isotropic=True, trend="none", progress=False) for c, _ in pairs
        )
        row = {
            "Sets": f"{kind}: {len(pairs)}",
            "`ok`": _share([fit.status == "ok" for _, fit in pairs]),
            "Their intervals that hold ν": _share(covers),
        }
        if kind == "none of those three":
            same = [abs(other.nu - fit.nu) <= 1e-3 for other, (_, fit) in zip(plain, pairs, strict=True)]
            row["The plain model's answer"] = _share(same)
        yield row


def _share(events: list[bool]) -> str:
    share = float(np.mean(events)) if events else np.nan
    return f"{share:.1%}"
