"""Estimates, data fits and prediction errors on every level of the dyadic design, each with a status."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gpstudy.engines.choice import Method, by_method
from gpstudy.engines.deep.patch import patch
from gpstudy.engines.deep.stencils import largest_nu, noise_gain, prediction_stencil
from gpstudy.estimators.all_levels import AllLevels
from gpstudy.estimators.judging import ROUNDING_SHARE, status_of
from gpstudy.estimators.nodes import STRIDE, Nodes
from gpstudy.estimators.objectives import Estimator
from gpstudy.estimators.search import markov_smoothnesses, search
from gpstudy.estimators.table import LogTerms, Request
from gpstudy.numerics.arithmetic import Floats
from gpstudy.numerics.interpolation import Interpolants
from gpstudy.status import Status

_TOLERANCE = 0.05  # an estimate may move by d times this with cruder samples
# If cruder samples change a data fit more than a hundredfold, that is more than scatter: it is `sampling_limited`.
_LOST = math.log(100)
_KNOTS = 4  # the number of values of ν through which the base's terms are interpolated


def _deep_method(d: int) -> Method:
    """Return the `Method` that stands for the deep levels in a search.

    The search treats them as a sparse method that cannot get more neighbours. The count of 2 means nothing: it only
    makes this method differ from its `cruder()`, by which the search asks for the cruder terms.
    """
    return Method(on_grid=True, neighbours=2, tolerance=_TOLERANCE * d)


class _Evaluator:
    """Answers the requests of a search. Deep levels take the base's terms from a few fixed ν, by interpolation."""

    def __init__(self, levels: AllLevels, bounds: tuple[float, float]) -> None:
        nodes, deep = Nodes(*bounds), range(levels.base + 1, levels.top + 1)
        self.levels, self.knots = levels, nodes.value(np.arange(0, nodes.last + 1, STRIDE // 4)).tolist()
        self.place = {levels.lattices.size(level): k for k, level in enumerate(deep)}

    def __call__(self, requests: Sequence[Request]) -> Iterator[dict[int, LogTerms]]:
        # The visited levels go first, since the deep ones can then use what they have found.
        visited = {r: self.levels.visited_terms(*r) for r in requests if r[2][0] not in self.place}
        return (visited[request] if request in visited else self._deep(*request) for request in requests)

    def _deep(self, method: Method, nu: float, sizes: Sequence[int]) -> dict[int, LogTerms]:
        if (base := self._base(nu)) is None:
            return {}
        terms = self.levels.deep_terms(nu, base, cruder=method != _deep_method(self.levels.d))
        # Past the end of its descent a series gets a data fit of zero, so that the search drops it at once.
        fit = np.where(np.isnan(terms.log_rounding_fit)[:, None], -np.inf, terms.log_data_fit)
        places = {n: self.place[n] for n in sizes}
        return {
            n: LogTerms(fit[k], terms.log_det[k], terms.log_rounding_fit[k], 0) for n, k in places.items()
        }

    def _base(self, nu: float) -> LogTerms | None:
        if nu in self.knots:
            return self.levels.base_terms(nu)
        first = np.clip(np.searchsorted(self.knots, nu) - _KNOTS // 2, 0, len(self.knots) - _KNOTS)
        known = {k: terms for k in self.knots[first : first + _KNOTS] if (terms := self.levels.base_terms(k))}
        if len(known) < _KNOTS - 1:
            return None
        rows = np.array([np.concatenate([t.log_data_fit.ravel(), t.log_det]) for t in known.values()])
        with np.errstate(invalid="ignore"):
            curves = Interpolants.through(np.array(list(known))[:, None], rows[..., None])
            row = np.where(np.isfinite(rows[0]), curves(np.array([[nu]])).ravel(), rows[0])
        return LogTerms(row[:-2].reshape(2, -1), row[-2:], np.empty(0), 0)


def _last_levels(all_levels: AllLevels) -> np.ndarray:
    """By series, the last level that its descent reaches."""
    counts = [own.count for own in all_levels.descents] or [0] * all_levels.sample.data.series
    return all_levels.base + np.array(counts)


def _lost_cusps(all_levels: AllLevels) -> np.ndarray:
    """Return a mask (level, series), starting at level 1, of where there were too many cusps to follow."""
    lost = all_levels.by_level([own.lost_cusps for own in all_levels.descents], beyond=0) > 0
    return np.pad(lost, ((all_levels.base, 0), (0, 0)))


def estimate_on_levels(
    all_levels: AllLevels,
    levels: Sequence[int],
    estimators: Sequence[Estimator],
    log_weights: Floats,
    bounds: tuple[float, float],
) -> dict[str, np.ndarray]:
    """ν̂ with its status, error and data fit, by (estimator, level, weight, series). Levels must ascend.

    The search ends where the stencils do, if that is below the upper bound.
    """
    d, last_levels, column = all_levels.d, _last_levels(all_levels), np.array(levels)[:, None, None]
    shape = len(estimators), len(levels), len(log_weights), len(last_levels)
    nu, error, log_data_fit = np.full((3, *shape), np.nan)
    status = np.full(shape, Status.data_limited, np.int8)
    limits = bounds[0], min(bounds[1], largest_nu(d))
    if searched := [level for level in levels if level <= last_levels.max()]:
        lattices = all_levels.lattices
        methods = {
            lattices.size(level): lattices.method(level) if level <= all_levels.base else _deep_method(d)
            for level in searched
        }
        weights, landmarks = log_weights[:, None].repeat(shape[3], axis=1), markov_smoothnesses(d, limits)
        found = search(_Evaluator(all_levels, limits), methods, estimators, weights, limits, landmarks)
        results = found.value, found.error, found.log_data_fit, found.status
        for array, result in zip((nu, error, log_data_fit, status), results, strict=True):
            np.copyto(array[:, : len(searched)], result, where=column[: len(searched)] <= last_levels)

    disagree = (status == Status.neighbour_limited) & (column > all_levels.base)
    lost = _lost_cusps(all_levels)[column[:, 0, 0] - 1, None] & (status <= Status.at_upper_bound)
    status[disagree | lost] = Status.sampling_limited
    if limits != bounds:
        status[status == Status.at_upper_bound] = Status.precision_limited
    return {"nu": nu, "status": status, "error": error, "log_data_fit": log_data_fit}


def fit_on_levels(all_levels: AllLevels, levels: Sequence[int], nu: float) -> dict[str, np.ndarray]:
    """For a fixed ν: `log_added_fit` by (level, series), and the others by (family, level, series)."""
    d, base, top, series = all_levels.d, all_levels.base, all_levels.top, all_levels.sample.data.series
    fit, error = np.full((2, top, 2, series), np.nan)
    added, rounding = np.full((2, top, series), np.nan)
    lattices = all_levels.lattices
    level_of = {lattices.size(level): level for level in range(lattices.first, base + 1)}
    fit[: lattices.first - 1] = -np.inf  # these levels have no points
    for method, sizes in by_method({n: lattices.method(k) for n, k in level_of.items()}).items():
        for n, terms in all_levels.visited_terms(method, nu, sizes).items():
            fit[level_of[n] - 1], rounding[level_of[n] - 1] = terms.log_data_fit, terms.log_rounding_fit
    with np.errstate(divide="ignore", invalid="ignore"):
        added[:base] = np.log(np.diff(np.exp(fit[:base, 0]), axis=0, prepend=0))
        if top > base and nu <= largest_nu(d) and (start := all_levels.base_terms(nu)):
            deep, cruder = (all_levels.deep_terms(nu, start, flag) for flag in (False, True))
            fit[base:], added[base:], rounding[base:] = (
                deep.log_data_fit,
                deep.log_added_fit,
                deep.log_rounding_fit,
            )
            error[base:] = abs(cruder.log_data_fit - deep.log_data_fit)
        share = np.exp(np.minimum(rounding[:, None] - fit, 0))
    share = np.where(np.arange(1, top + 1)[:, None, None] > _last_levels(all_levels), 1, share)
    status = status_of(False, False, np.isnan(fit), share, fit == -np.inf)
    status[(status == Status.ok) & ((error > _LOST) | _lost_cusps(all_levels)[:, None])] = (
        Status.sampling_limited
    )
    added[~(rounding < added + math.log(ROUNDING_SHARE))] = np.nan
    rows = np.array(levels) - 1
    by_family = {"log_data_fit": fit, "error": error, "status": status}
    return {"log_added_fit": added[rows]} | {name: a[rows].swapaxes(0, 1) for name, a in by_family.items()}


def errors_on_levels(
    all_levels: AllLevels, levels: Sequence[int], nu: Floats, status: np.ndarray
) -> dict[str, np.ndarray]:
    """The largest error and standard score at the centres of the next level's cells, by (level, series).

    `nu` and `status` are the model's. Levels start from the base.
    """
    d, status = all_levels.d, status.copy()
    error, score = np.full((2, *nu.shape), np.nan)
    for i, series in np.argwhere(status <= Status.at_upper_bound):
        descent, k = all_levels.descents[series], levels[i] - all_levels.base
        if k >= descent.count or nu[i, series] > largest_nu(d):
            status[i, series] = Status.data_limited if k >= descent.count else Status.precision_limited
            continue
        own = float(nu[i, series])
        error[i, series], at_unit_spacing = descent.log_largest(own, k)
        score[i, series] = at_unit_spacing - own * all_levels.log_spacing[k]
        rounding = descent.log_rounding[k] + math.log(noise_gain(patch(d), prediction_stencil(patch(d), own)))
        if rounding > 2 * at_unit_spacing + math.log(ROUNDING_SHARE):
            status[i, series] = Status.data_limited
    return {"log_largest_error": error, "log_largest_score": score, "status": status}
