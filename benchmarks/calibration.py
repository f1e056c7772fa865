"""How often the verdicts are right, where the right answer is known.

A setting has ν₀ from 0.2 to 3, λ from 0.03 to 3 and σ from 0.01 to 100, the last two log-uniform, and a `max_n` from
the first size up to 262,143. Two in three read a limit of ν̂, and the rest a rate. The truths are the built-in
functions at any centre, and a user's own with one cusp, two of unequal order, or a kink along a line. One setting in
ten has no deep levels, and one in ten a truth in float64. Forty more settings, in full precision, have a cusp in the
ball or the L-shape, or on a side, at a corner or at an end of a domain. The rules were fixed on other seeds.

Each setting is judged as it is, with ν₀ overstated by 2δ, and with every stored ν̂ shifted by 2δ either way.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np

from gpstudy.claims import judge
from gpstudy.claims.readings import limit_resolution
from tests.in_process import simulate

SEED, SETTINGS, AT_THE_BOUNDARY = 20270104, 300, 40
FUNCTIONS = """
import numpy as np
def cut_off(x):
    return np.exp(1 - 1 / np.maximum(1 - (np.linalg.norm(x - 0.5, axis=1) / 0.47) ** 2, 1e-9))
def distance(x, rng):
    return np.linalg.norm(np.sqrt(2 + 0 * x[:1]) * rng.uniform(0.25, 0.46, x.shape[1]) - x, axis=1)
def cusp(x, nu0, rng):
    return cut_off(x) * distance(x, rng) ** nu0
def two_cusps(x, nu0, rng):
    return 10 ** rng.uniform(-2, 0) * cusp(x, nu0, rng) + cusp(x, nu0 + rng.uniform(0.3, 1), rng)
def kink(x, nu0, rng):
    slope = np.sqrt(2 + 0 * x[:1, 0]) * rng.uniform(0.1, 0.6)
    return cut_off(x) * abs(x[:, 0] - 0.5 + slope * (x[:, 1] - 0.45)) ** (nu0 + 0.5)
"""
# The claims whose prediction is the true value of what they measure, on all these truths.
ATTAINED = "ml_lower_bound", "cv_limit", "data_fit_rate", "scale_rate", "error_rate"


@dataclass(frozen=True)
class Trial:
    settings: dict
    depth: str  # "full precision", "float64", "none" or "boundary"
    contradicted: bool  # whether any theorem was
    covered: list[bool]  # by interval
    rate_consistent: list[bool]
    limit_consistent: bool | None
    overstatement_contradicted: bool | None
    shifts_fail: list[bool]


def _truth(rng: np.random.Generator, d: int, depth: str, reads_limit: bool) -> dict:
    shares = {"self_similar": 12, "cusp": 3, "two_cusps": 2}
    if reads_limit:
        shares |= {
            "singular": 2,
            "lacunary": 0.6 * (d == 1),
            "weierstrass": 0.4 * (d < 3),
            "kink": 0.7 * (d == 2),
        }
    if depth == "float64":
        shares = {"cusp": 2, "two_cusps": 1}
    name = str(rng.choice(list(shares), p=np.array(list(shares.values())) / sum(shares.values())))
    if name in ("cusp", "two_cusps", "kink"):
        kind = "sobolev" if name == "kink" else "self_similar"
        return {
            "python": f"mine.py:{name}",
            "source": FUNCTIONS,
            "kind": kind,
            "any_precision": depth != "float64",
        }
    if name in ("lacunary", "weierstrass"):
        return {"name": name}
    centres = ["random", "random", 0.5, "1/3", round(rng.uniform(0.3, 0.7), int(rng.integers(2, 9)))]
    return {"name": name, "centre": centres[rng.integers(len(centres))]}


def random_settings(rng: np.random.Generator, dimensions: dict[int, float]) -> tuple[dict, str]:
    d = int(rng.choice(list(dimensions), p=list(dimensions.values())))
    depth = str(rng.choice(["full precision", "float64", "none"], p=[0.8, 0.1, 0.1]))
    measure = str(rng.choice(["smoothness", "scale", "prediction"], p=[0.66, 0.19, 0.15]))
    nu0, largest_level = rng.uniform(0.2, 3), {1: 18, 2: 9, 3: 5}[d] - (measure == "prediction") * (4 - d)
    settings = {
        "measure": measure,
        "truth": _truth(rng, d, depth, measure == "smoothness"),
        "nu0": nu0,
        "d": d,
        "kernel": {"lengthscale": 0.03 * 100 ** rng.random(), "scale": 10 ** rng.uniform(-2, 2)},
        "max_n": (2 ** int(rng.integers(2, largest_level + 1)) - 1) ** d,
        "max_level": 0 if depth == "none" else None,
    }
    if measure == "smoothness":
        return settings | {"amplitudes": 1, "estimators": ["ml", "cv"][: 1 + (rng.random() < 0.3)]}, depth
    return settings | {"nu": max(nu0 + rng.uniform(-0.5 if measure == "scale" else 0.05, 1), 0.2)}, depth


def boundary_settings(rng: np.random.Generator) -> dict:
    along, angle = round(rng.uniform(0.1, 0.9), 3), rng.integers(4)
    domain, centre = [
        ("ball", "random"),
        ("l_shape", "random"),
        ("cube", [int(rng.integers(2))]),
        ("cube", [int(rng.integers(2)), along]),
        ("cube", rng.integers(2, size=2).tolist()),
        ("l_shape", [0.5, 0.5]),
        ("l_shape", [0.5, 0.5 + along / 2]),
        ("ball", [[0.8, 0.9], [0.1, 0.2], [0.5, 0], [0.36, 0.98]][angle]),
    ][rng.integers(8)]
    inside = centre == "random"
    return {
        "domain": domain,
        "truth": {"name": "self_similar" if inside else "singular", "centre": [centre]},
        "nu0": rng.uniform(0.2, 3),
        "d": 2 if inside else len(centre),
        "kernel": {"lengthscale": 0.03 * 100 ** rng.random(), "scale": 10 ** rng.uniform(-2, 2)},
        "max_n": 255,
        "max_level": None,
        "amplitudes": 1,
        "estimators": ["ml", "cv"][: 1 + (rng.random() < 0.3)],
    }


def trial(settings: dict, depth: str, seed: int) -> Trial:
    data = simulate(seed, **settings)
    verdicts, step = judge({"it": data}), 2 * limit_resolution(settings["d"])
    attained = [v for v in verdicts if v.claim.id in ATTAINED and v.outcome != "not_applicable"]
    limits = [
        v for v in verdicts if v.claim.id in ("ml_limit", "ml_lower_bound") and v.outcome != "not_applicable"
    ]

    def fails(spoilt) -> bool:
        return any(v.fails_run for v in judge({"it": spoilt}))

    # A shift upwards breaks no lower bound, so it is tried where the limit itself is claimed.
    names, shifts = [name for name in ("nu", "deep_nu") if name in data], (-step, step)
    shifts = shifts if any(v.claim.id == "ml_limit" for v in limits) else ()
    return Trial(
        settings,
        depth,
        any(v.fails_run for v in verdicts),
        [v.interval[0] <= v.finding.predicted <= v.interval[1] for v in attained if v.interval],
        [v.outcome == "consistent" for v in attained if v.claim.id.endswith("_rate")],
        all(v.outcome == "consistent" for v in limits) if limits else None,
        fails(data.assign_coords(nu0=data["nu0"] + step)) if limits else None,
        [fails(data.assign({name: data[name] + shift for name in names})) for shift in shifts],
    )


def trials(seed: int, count: int, dimensions: dict[int, float]) -> Iterator[Trial]:
    for k in range(count):
        yield trial(*random_settings(np.random.default_rng([seed, k]), dimensions), seed + k)


def counts(found: list[Trial]) -> Iterator[dict]:
    def share(values) -> str:
        values = [value for value in values if value is not None]
        return f"{sum(values)} of {len(values)}"

    groups = {f"full precision, d = {d}": ("full precision", [d]) for d in (1, 2, 3)}
    groups |= {"full precision, off the cube or on the boundary": ("boundary", [1, 2])}
    groups |= {"float64": ("float64", [1, 2, 3]), "none": ("none", [1, 2, 3])}
    for label, (depth, dimensions) in groups.items():
        own = [t for t in found if t.depth == depth and t.settings["d"] in dimensions]
        yield {
            "Deep levels": label,
            "Settings": str(len(own)),
            "True theorem contradicted": str(sum(t.contradicted for t in own)),
            "Intervals that cover": share(covered for t in own for covered in t.covered),
            "True limit `consistent`": share(t.limit_consistent for t in own),
            "True rate `consistent`": share(consistent for t in own for consistent in t.rate_consistent),
            "Overstated ν₀ `contradicted`": share(t.overstatement_contradicted for t in own),
            "Shifted ν̂ fails the run": share(failed for t in own for failed in t.shifts_fail),
        }


def _numbered(k: int) -> Trial:
    rng = np.random.default_rng([SEED, k])
    if k < SETTINGS:
        return trial(*random_settings(rng, {1: 0.58, 2: 0.38, 3: 0.04}), SEED + k)
    return trial(boundary_settings(rng), "boundary", SEED + k)


def verdicts(quick: bool) -> Iterator[dict]:
    numbers = [*range(10), SETTINGS] if quick else range(SETTINGS + AT_THE_BOUNDARY)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return counts(list(pool.map(_numbered, reversed(numbers))))
