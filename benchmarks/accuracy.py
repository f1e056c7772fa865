"""The default sparse engine against the exact one: the largest difference in ν̂, for ML and CV.

The functions are self-similar, with ν₀ = 0.4, 0.75 and 1.5 and 16 random centres each, and the bounds are
the default ones. Every estimate that both engines call `ok` counts, at every amplitude of the default ladder.
Those left out are `ok` on the exact engine alone.
In d = 3 the amplitudes from 16 are counted apart. Smaller ones give larger
estimates, and are left out at 29,791 points, where the exact engine takes long for those.
"""

from collections.abc import Iterator

from gpstudy import Status
from gpstudy.measures.base import Task
from gpstudy.measures.smoothness import AMPLITUDES, Smoothness

NU0, REPLICATES = (0.4, 0.75, 1.5), 16
LARGE_FROM = 16  # an amplitude
CASES = [
    ("dyadic", 1, 1023),
    ("kronecker", 1, 512),
    ("dyadic", 2, 3969),
    ("kronecker", 2, 3000),
    ("random", 2, 3000),
    ("dyadic", 3, 3375),
    ("dyadic", 3, 29_791),
    ("kronecker", 3, 4096),
    ("random", 3, 4096),
]


def against_exact(quick: bool) -> Iterator[dict]:
    for design, d, n in CASES[2:3] if quick else CASES:
        settings = dict(
            truth={"name": "self_similar", "centre": "random"}, design=design, nu0=NU0, d=d, max_n=n
        )
        if n > 10_000:
            settings |= dict(amplitudes=[a for a in AMPLITUDES if a >= LARGE_FROM])
        exact, sparse = (
            Smoothness(**settings, engine=engine).dataset(Task(3, d, NU0, range(REPLICATES))).isel(n=-1)
            for engine in ("exact", "sparse")
        )
        ok, trusted = exact["status"] == Status.ok, sparse["status"] == Status.ok
        difference = abs(sparse["nu"] - exact["nu"])
        used = ok & ((exact["amplitude"] >= LARGE_FROM) | (d < 3))
        groups = {"all" if d < 3 else f"amplitudes from {LARGE_FROM}": used, "smaller ones": ok & ~used}
        for label, group in groups.items():
            if not (counted := group & trusted).any():
                continue
            worst = float(difference.where(counted).max())
            within = float((difference <= sparse["error"]).where(counted).mean())
            yield {
                "Design": design,
                "d": str(d),
                "n": f"{n:,}",
                "Estimates": f"{label}: {int(counted.sum())}, up to {float(exact['nu'].where(counted).max()):.1f}",
                "Left out": str(int((group & ~trusted).sum())),
                "Largest difference": f"{worst:.4f}",
                "Within their `error`": f"{within:.0%}",
            }
