"""The measure `sequence`: estimates of α in the sequence model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gpstudy.estimators.inputs import MOST_POINTS
from gpstudy.estimators.sequence import decay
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
from gpstudy.model.designs import DESIGNS
from gpstudy.model.streams import stream

_CELL = ("nu0", "n", "amplitude", "replicate")


class SequenceModel(Experiment):
    """Observe f_i = a i^(−s), or that times independent standard normal numbers."""

    variables: ClassVar[dict[str, Variable]] = {
        "alpha": Variable(_CELL, "the estimate of α"),
        "status": status_variable(*_CELL),
    }
    extends_along: ClassVar[dict[str, str]] = {"n": "max_n", "amplitude": "amplitudes"}

    measure: Literal["sequence"] = "sequence"
    nu0: Positives = Field(description="s, the rate at which the coefficients decay.")
    d: OnALine = (1,)
    max_n: int = Field(ge=4, le=MOST_POINTS, description="The largest number of coefficients.")
    amplitudes: Positives = Field(default=(1.0,), description="The multiples a.")
    random: bool = Field(
        default=False, description="Whether the coefficients are normal, with these deviations."
    )

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.replicates > 1 and not self.random:
            raise ValueError("the replicates would all be the same; use replicates: 1, or random: true")
        if max(self.nu0) * math.log10(self.max_n) > 250:
            raise ValueError("the last coefficients would underflow; lower nu0")
        return self

    def coordinates(self, d: int) -> dict[str, Sequence[Any]]:
        return {"n": self.kept("n", DESIGNS["random"].sizes(self.max_n, d)), "amplitude": self.amplitudes}

    def cost(self, task: Task) -> Cost:
        sequences = len(task.nu0) * len(task.replicates) * len(self.amplitudes)
        return Cost(sequences * (0.015 + 4e-7 * self.max_n), 120 * self.max_n)

    def compute(self, task: Task) -> Arrays:
        sizes = self.coordinates(1)["n"]
        found = np.empty((len(task.nu0), len(sizes), len(self.amplitudes), len(task.replicates), 2))
        for i, s in enumerate(task.nu0):
            for r, replicate in enumerate(task.replicates):
                f = np.arange(1.0, self.max_n + 1) ** -s
                if self.random:
                    f *= stream(task.seed, "sequence", s, replicate).standard_normal(self.max_n)
                found[i, :, :, r] = [[decay(a * f[:n]) for a in self.amplitudes] for n in sizes]
        return {"alpha": found[..., 0], "status": found[..., 1]}
