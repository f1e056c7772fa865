"""The terms of the objective on every level of the dyadic design.

The first levels are visited in full, by the usual engines, and the last of them is the base. For ML, each deeper
level adds its new points' terms to the base's. For CV, it has terms of its own.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.deep.descent import descend
from gpstudy.engines.deep.lattices import Lattices
from gpstudy.engines.deep.levels import DeepLevels
from gpstudy.engines.deep.patch import patch
from gpstudy.engines.deep.stencils import noise_gain, objective_stencils
from gpstudy.estimators.objectives import evaluate
from gpstudy.estimators.table import LogTerms
from gpstudy.model.data import Data, Function
from gpstudy.model.matern import Matern
from gpstudy.numerics.arithmetic import FLOAT64, Floats

# A cruder sum counts as at least this share of the full one, so that the error stays finite even if its sample
# has missed all the roughness.
_LEAST_CRUDER = math.log(1e-3)


@dataclass(frozen=True)
class DeepTerms:
    """For one ν and σ = 1, by deep level. Beyond the end of a series' descent its data fits are NaN."""

    log_data_fit: Floats  # (level, family, series)
    log_added_fit: Floats  # (level, series): what the level's new points add to the likelihood's data fit
    log_det: Floats  # (level, family)
    log_rounding_fit: Floats  # (level, series)


class AllLevels:
    """Some functions on the levels up to `top`, each with a generator for its samples of cells.

    `data` are their values on the visited levels.
    """

    def __init__(
        self,
        lattices: Lattices,
        top: int,
        lengthscale: float,
        data: Data,
        functions: Sequence[tuple[Function, np.random.Generator]],
        any_precision: bool,
        cv: bool,
    ) -> None:
        self.lattices, self.d, self.top, self.lengthscale, self.cv = (
            lattices,
            lattices.d,
            top,
            lengthscale,
            cv,
        )
        self.base = min(lattices.base, top)
        self.sample = Sample(lattices.points(self.base), data, lattices.grid(self.base))
        self._base_method, self._base_size = lattices.method(self.base), lattices.size(self.base)
        self._functions, self._any_precision = functions, any_precision
        self._base_terms: dict[float, LogTerms | None] = {}

    def visited_terms(self, method: Method, nu: float, sizes: Sequence[int]) -> dict[int, LogTerms]:
        kernel = Matern(nu, self.lengthscale)
        found = {n: LogTerms.of(t) for n, t in evaluate(self.sample, method, kernel, sizes, self.cv).items()}
        if method == self._base_method and self._base_size in sizes:
            self._base_terms[nu] = found.get(self._base_size)
        return found

    def base_terms(self, nu: float) -> LogTerms | None:
        if nu not in self._base_terms:
            self.visited_terms(self._base_method, nu, [self._base_size])
        return self._base_terms[nu]

    @cached_property
    def descents(self) -> list[DeepLevels]:
        """The deep levels of each series. A descent ends before `top` if the rounding of the values stops it."""
        if self.top == self.base:
            return []
        values = self.sample.data.values(self._base_size, FLOAT64)
        sizes = np.hypot.reduce(values, axis=0, initial=0) / math.sqrt(len(values))
        found = []
        for (function, rng), size in zip(self._functions, sizes.tolist(), strict=True):
            levels = descend(
                function, self._any_precision, self.lattices.region, self.base + 1, size or 1.0, rng
            )
            samples = list(itertools.islice(levels, self.top - self.base))
            found.append(DeepLevels(self.base + 1, samples, self.lengthscale))
        return found

    def by_level(self, columns: Sequence[np.ndarray], beyond: float = math.nan) -> Floats:
        """Stack one array for each descent into a table (deep level, series), padded with `beyond`."""
        table = np.full((self.top - self.base, self.sample.data.series), beyond)
        for series, column in enumerate(columns):
            table[: len(column), series] = column
        return table

    @cached_property
    def _levels(self) -> Floats:
        return np.arange(self.base + 1.0, self.top + 1)

    @cached_property
    def _sizes(self) -> Floats:
        """The number of points on the base and on each deep level."""
        return np.array([self.lattices.size(level) for level in range(self.base, self.top + 1)], float)

    @cached_property
    def log_spacing(self) -> Floats:
        """log(h/λ), by deep level."""
        return -math.log(2) * self._levels - math.log(self.lengthscale)

    def deep_terms(self, nu: float, base: LogTerms, cruder: bool = False) -> DeepTerms:
        """Compute the terms of every deep level for one ν, given those of the base.

        The `cruder` terms exaggerate what the deep levels neglect, so that their change shows the error. They
        have one sample of cells, none that stands in at the boundary, smaller stencils, and a data fit that is off by
        the next term of the kernel's series, which is of relative size ν (h/λ)².
        """
        ml, cv = objective_stencils(patch(self.d), nu, cruder)
        log_scaling = 2 * nu * self.log_spacing  # of a variance, from unit spacing to the level's
        log_cells = math.log(2) * self.d * (self._levels - 1)
        rounding = self.by_level([own.log_rounding for own in self.descents])
        rounding += (log_cells - log_scaling + math.log(noise_gain(patch(self.d), ml)))[:, None]

        def log_sum(family: int) -> Floats:
            """Sum the squared scores and add the rounding, so that a polynomial's data fit is not zero."""
            full = self.by_level([own.log_sums(nu, False)[family] for own in self.descents])
            total = np.logaddexp(full, rounding)
            if not cruder:
                return total
            rough = self.by_level([own.log_sums(nu, True)[family] for own in self.descents])
            next_term = np.log1p(nu * np.exp(2 * self.log_spacing))[:, None]
            return np.maximum(np.logaddexp(rough, rounding), total + _LEAST_CRUDER) + next_term

        with np.errstate(invalid="ignore"):
            added, left_out = log_sum(0), log_sum(1)
            ml_fit = np.logaddexp.accumulate(np.concatenate([base.log_data_fit[:1], added]))[1:]
        ml_log_det = base.log_det[0] + np.cumsum(
            np.diff(self._sizes) * (ml.log_variances.mean() + log_scaling)
        )
        cv_log_det = self._sizes[1:] * (cv.log_variances.mean() + log_scaling)
        log_det = np.column_stack([ml_log_det, cv_log_det])
        return DeepTerms(np.stack([ml_fit, left_out], axis=1), added, log_det, rounding)
