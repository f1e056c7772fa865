"""How often the limit of ν̂ on sample paths is read rightly, where the model is not the paths' own.

A setting has ν₀ from 0.5 to 3, the paths' λ from 0.02 to 1, and 1 to 50 paths on the cube or the torus, in d = 1 or 2.
The model's λ is off by up to a factor of 4, or its σ by up to 10, or both. One setting in ten has a Wendland kernel,
and one in ten Halton points. One in five is for kernel flow, whose limit is taken to be (ν₀ − d)/2, and the others' ν₀.
Each estimator's limit is claimed as it is, and as 2δ higher and lower. The rule was fixed on other seeds.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np

from gpstudy.claims import judge
from gpstudy.claims.conjectures import Conjecture
from gpstudy.claims.readings import limit_resolution
from tests.in_process import simulate

SEED, SETTINGS = 20270106, 160
LARGE = 60_000  # points


@dataclass(frozen=True)
class Trial:
    settings: dict
    estimator: str
    covered: bool | None
    outcome: str
    false_outcomes: list[str]


def random_settings(rng: np.random.Generator) -> dict:
    d, lengthscale = int(rng.choice([1, 2], p=[0.6, 0.4])), 0.02 * 50 ** rng.random()
    domain, level = str(rng.choice(["cube", "torus"])), int(rng.integers(*{1: (9, 21), 2: (6, 11)}[d]))
    wrong = [(1, 0), (0, 1), (1, 1), (0.1, 0.1)][rng.integers(4)] * rng.uniform(-1, 1, 2)
    settings = {
        "domain": domain,
        "truth": {"name": "sample_path", "lengthscale": lengthscale, "scale": 1.0},
        "kernel": {"lengthscale": lengthscale * 4 ** wrong[0], "scale": 10 ** wrong[1]},
        "nu0": rng.uniform(0.5, 3),
        "d": d,
        "max_n": (2**level - (domain == "cube")) ** d,
        "replicates": int(rng.choice([1, 4] if level * d > 17 else [1, 4, 16, 50])),
        "estimators": ["ml", str(rng.choice(["cv", "ml_profiled", "cv_profiled"]))],
    }
    flow = {
        "domain": "torus",
        "max_n": 2**20,
        "nu0": d + 0.5 + settings["nu0"],
        "estimators": ["kernel_flow"],
    }
    variants = [
        {},
        flow | {"replicates": min(settings["replicates"], 4)},
        {"family": "wendland", "domain": "cube", "max_n": min(settings["max_n"], 2**14)},
        {"design": "halton", "domain": "cube", "max_n": min(settings["max_n"], 1500)},
    ]
    return settings | variants[rng.choice(4, p=[0.6, 0.2, 0.1, 0.1])]


def trials(settings: dict, seed: int) -> Iterator[Trial]:
    data, d, nu0 = simulate(seed, **settings), settings["d"], settings["nu0"]
    for estimator in settings["estimators"]:
        limit, step = (nu0 - d) / 2 if estimator == "kernel_flow" else nu0, 2 * limit_resolution(d)
        where = {"experiment": "it", "quantity": "nu", "where": {"estimator": estimator}}
        claims = [
            Conjecture(**where, predicted=limit + shift).as_claim("mine", "smoothness")
            for shift in (0, -step, step)
        ]
        true, *false = judge({"it": data}, claims)[-3:]
        covered = true.interval[0] <= limit <= true.interval[1] if true.interval else None
        yield Trial(settings, estimator, covered, true.outcome, [verdict.outcome for verdict in false])


def _numbered(k: int) -> list[Trial]:
    return list(trials(random_settings(np.random.default_rng([SEED, k])), SEED + k))


def _row(estimators: str, sizes: str, own: list[Trial]) -> dict:
    read = [t.covered for t in own if t.covered is not None]
    false = [outcome for t in own for outcome in t.false_outcomes]
    return {
        "Estimators": estimators,
        "n": sizes,
        "Cases": str(len(own)),
        "Intervals that cover": f"{sum(read)} of {len(read)}",
        "True limit `consistent`": str(sum(t.outcome == "consistent" for t in own)),
        "True limit `contradicted`": str(sum(t.outcome == "contradicted" for t in own)),
        "False limit `consistent`": f"{false.count('consistent')} of {len(false)}",
        "False limit `contradicted`": f"{false.count('contradicted')} of {len(false)}",
    }


def verdicts(quick: bool) -> Iterator[dict]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = [trial for some in pool.map(_numbered, range(4 if quick else SETTINGS)) for trial in some]
    groups = {
        "σ fixed": ("ml", "cv"),
        "σ estimated": ("ml_profiled", "cv_profiled"),
        "kernel flow": ("kernel_flow",),
    }
    for label, estimators in groups.items():
        for large, sizes in ((False, f"below {LARGE:,}"), (True, f"from {LARGE:,}")):
            own = [t for t in found if t.estimator in estimators and (t.settings["max_n"] >= LARGE) == large]
            if own:
                yield _row(label, sizes, own)
