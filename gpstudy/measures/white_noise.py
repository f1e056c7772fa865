"""The measure `white_noise`: empirical Bayes and its credible balls in the white-noise model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from gpstudy.estimators.inputs import interval
from gpstudy.estimators.white_noise import Blocks, Observations, credible_ball, estimate_regularity
from gpstudy.measures.base import (
    Arrays,
    Cost,
    Experiment,
    OnALine,
    Positives,
    Task,
    Variable,
    status_variable,
)
from gpstudy.model.streams import stream
from gpstudy.numerics.arithmetic import Floats

_CELL = ("nu0", "n", "amplitude", "replicate")
_STEP = 8  # octaves between two n
_RANGE = (0.2, 6.0)  # of α and β
_BEYOND = (
    20  # octaves of indices beyond n^(1/(1+2α)) at the least α; those past them hold under 1% of the radius
)


class WhiteNoise(Experiment):
    """Observe X_i = f_i + Z_i/√n with f_i = a i^(−½−β), at n = 256, 256², 256³, …."""

    variables: ClassVar[dict[str, Variable]] = {
        "alpha": Variable(_CELL, "the estimate of α"),
        "status": status_variable(*_CELL),
        "radius": Variable(_CELL, "the ℓ² radius of the 95% credible ball"),
        "error": Variable(_CELL, "the ℓ² distance from the posterior mean to f"),
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "amplitude": "amplitudes"}

    measure: Literal["white_noise"] = "white_noise"
    nu0: Positives = Field(description="β, the regularity of the coefficients.")
    d: OnALine = (1,)
    max_n: float = Field(
        ge=256, le=1e100, description="The largest n, which is the inverse variance of the noise."
    )
    amplitudes: Positives = Field(default=(1.0,), description="The multiples a.")
    gaps: bool = Field(
        default=False,
        description="Whether f_i is 0 unless i lies in [m, 2m) for m = 1, 2, 4, 16, 256, 2¹⁶, ….",
    )
    bounds: Annotated[tuple[float, float], AfterValidator(lambda pair: interval(pair))] = Field(
        default=_RANGE, description="The interval searched for α."
    )

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        if min(*self.nu0, *self.bounds) < _RANGE[0] or max(*self.nu0, *self.bounds) > _RANGE[1]:
            raise ValueError(f"nu0 and bounds must lie between {_RANGE[0]:g} and {_RANGE[1]:g}")
        if not 1e-6 <= min(self.amplitudes) <= max(self.amplitudes) <= 1e6:
            raise ValueError("amplitudes must lie between 1e-6 and 1e6")
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        sizes = (2.0**octaves for octaves in range(_STEP, int(math.log2(self.max_n)) + 1, _STEP))
        return {"n": self.kept("n", sizes), "amplitude": self.amplitudes}

    def cost(self, task: Task) -> Cost:
        series, sizes = len(task.nu0) * len(self.amplitudes) * len(task.replicates), self.coordinates(1)["n"]
        blocks = [160 + 6 * math.log2(n) for n in sizes]
        return Cost(sum(blocks) * (4e-5 + 3e-7 * series), int(blocks[-1] * (5e4 + 150 * series)))

    def _coefficients(self, blocks: Blocks, beta: float) -> Floats:
        octave = np.floor(np.log2(blocks.first) + 1e-9).astype(int)
        present = octave & (octave - 1) == 0 if self.gaps else True
        return np.exp(-(0.5 + beta) * blocks.log_index) * present

    def compute(self, task: Task) -> Arrays:
        sizes = self.coordinates(1)["n"]
        found = np.empty(
            (len(self.variables), len(task.nu0), len(sizes), len(self.amplitudes), len(task.replicates))
        )
        for j, n in enumerate(sizes):
            blocks, series = Blocks.up_to(int(math.log2(n) / (1 + 2 * _RANGE[0])) + _BEYOND), []
            for beta in task.nu0:
                draws = [blocks.noise(stream(task.seed, "white_noise", beta, n, r)) for r in task.replicates]
                signal = np.sqrt(n * blocks.count) * self._coefficients(blocks, beta)
                series += [(a * signal, *noise) for a in self.amplitudes for noise in draws]
            data = Observations(blocks, n, *np.stack(series, axis=1))
            alpha, status = estimate_regularity(data, self.bounds)
            found[:, :, j] = np.reshape([alpha, status, *credible_ball(data, alpha)], found[:, :, j].shape)
        return dict(zip(self.variables, found, strict=True))
