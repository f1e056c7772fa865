"""Kernel flow: minimise ρ = 1 − Q(half)/Q(all), the share of the data fit that halving the spacing adds.

It is the squared relative distance, in the RKHS, between the interpolants on the two sets (Chen, Owhadi and
Stuart 2021). It does not depend on σ. The search takes ρ as the data fit of an objective with no log-determinant.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.engines.base import sum_of_squares
from gpstudy.engines.choice import Method, Sample
from gpstudy.engines.torus import Circulant
from gpstudy.estimators.inputs import Prepared
from gpstudy.estimators.objectives import Estimator, Terms, profiled_scale
from gpstudy.estimators.search import Estimates, search
from gpstudy.model.data import Stored
from gpstudy.model.designs import farthest_first
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import FLOAT64, Floats
from gpstudy.status import flag_attributes

if TYPE_CHECKING:
    import xarray as xr

KERNEL_FLOW = "kernel_flow"
_OBJECTIVE = Estimator("ml", profiled_scale, profiled=True)  # n log ρ, up to a constant
_ALWAYS_DENSE = 1024
_CANCELLATION = 1e-12  # the least ρ that a difference of two data fits gives to a few digits


def half_of(n: int, d: int, sizes: Sequence[int] = ()) -> int:
    """The number of points with twice the spacing: the nearest of a design's smaller sizes, if it has any."""
    smaller = [size for size in sizes if 2 * size <= n] or [max(1, n >> d)]
    return min(smaller, key=lambda size: abs(math.log(size * 2**d / n)))


def _terms(
    sample: Sample, method: Method, kernel: Kernel, halves: Mapping[int, int]
) -> Iterator[tuple[int, Terms]]:
    """Yield each size with its ρ, held as the data fit of a `Terms`.

    ρ can be far smaller than the error of a data fit. So, except on the sparse engine, what the later points add is
    summed from their own squared innovations, and not found as the difference of two data fits.
    """
    if not method.periodic and (not method.neighbours or max(halves) <= _ALWAYS_DENSE):
        method = Method(False, 0)  # which has the innovations in sequence order
    sizes = {*halves, *halves.values()} if method.neighbours else halves
    found = {w.n: w for w in sample.whiten(method, kernel, sorted(sizes), False)}
    for n in found.keys() & halves.keys():
        whole, engine, added = found[n], sample.engine(method), None
        if isinstance(engine, Circulant):
            added = engine.added_fit(kernel, n)
        elif method.neighbours:
            added = whole.data_fit - found[halves[n]].data_fit
        elif whole.innovations is not None:
            added = sum_of_squares(whole.innovations[halves[n] :])
        if added is not None:
            fit = np.where(whole.data_fit > 0, whole.data_fit, np.inf)
            floor = _CANCELLATION if method.neighbours else 0.0
            rho = np.where(whole.data_fit > 0, np.maximum(added / fit, floor), 0.0)
            rounding = sample.data.rounding(n) * whole.noise_gain / fit + floor
            yield n, Terms(np.stack([rho, rho]), np.zeros(2), rounding, whole.bits)


def search_by_flow(
    sample: Sample,
    family: Callable[[float], Kernel],
    methods: Mapping[int, Method],
    halves: Mapping[int, int],
    bounds: tuple[float, float],
) -> Estimates:
    """`halves` gives, for each size, the prefix with which it is compared."""

    def evaluator(requests: Sequence[tuple[Method, float, tuple[int, ...]]]) -> list[dict[int, Terms]]:
        return [
            dict(_terms(sample, method, family(value), {n: halves[n] for n in sizes}))
            for method, value, sizes in requests
        ]

    unweighted: Floats = np.zeros((1, sample.data.series))
    return search(evaluator, methods, [_OBJECTIVE], unweighted, bounds)


def flow_objective(sample: Sample, method: Method, kernel: Kernel, n: int, half: int) -> float:
    """n log ρ for the first series; NaN beyond the precision ladder."""
    rho = [terms.data_fit[0, 0] for _, terms in _terms(sample, method, kernel, {n: half})]
    return n * math.log(rho[0]) if rho and rho[0] > 0 else math.nan


def _spread_out(prepared: Prepared, n: int) -> tuple[Sample, int]:
    """The first n points, in an order whose first half is spread over them all, and the size of that half."""
    sample, d = prepared.sample, prepared.sample.x.shape[1]
    if sample.grid and len(levels := sample.grid.level(n).levels()) > 1:
        return sample, levels[-2].size
    order = farthest_first(sample.x[:n], sample.x[:0], n)
    data = Stored(sample.data.rows(order, FLOAT64), sample.data.rounding(n))
    return Sample(sample.x[order], data), half_of(n, d)


def estimate_by_flow(
    prepared: Prepared, family: Callable[[float], Kernel], bounds: tuple[float, float]
) -> xr.Dataset:
    """Build the result of `estimate_smoothness` for kernel flow. Its `scale` is NaN, since kernel flow gives no σ."""
    import xarray as xr

    found = []
    for n, method in prepared.methods.items():
        sample, half = _spread_out(prepared, n)
        found.append(search_by_flow(sample, family, {n: method}, {n: half}, bounds))

    def labelled(field: str, **attributes: Any) -> tuple[Any, ...]:
        return prepared.labelled(np.stack([getattr(each, field)[0, 0, 0] for each in found]), **attributes)

    variables = {name: labelled(name) for name in ("error", "searched_to", "bits")}
    dataset = xr.Dataset(
        {"nu": labelled("value"), "status": labelled("status", **flag_attributes())} | variables
    )
    return dataset.assign(scale=dataset["nu"] * np.nan).assign_coords(prepared.coordinates)
