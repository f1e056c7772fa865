"""What a search costs, from operation counts and the speeds of one current core. Good to a factor of about two."""

from __future__ import annotations

import math
from collections.abc import Mapping

from gpstudy.engines.choice import EXACT_RANGE, Method
from gpstudy.measures.base import Cost, Task
from gpstudy.measures.sampled import Sampled

_FLOPS = 3e10
_REFINED_ON_A_GRID = 0.1  # of the evaluations, since only the largest estimates need it there


def _evaluation(method: Method, n: int, d: int, series: int, cv: bool) -> Cost:
    """One kernel at one size, in float64."""
    m, passes = method.neighbours, 2 if cv else 1
    if method.periodic:  # the levels before the last are counted in
        return Cost(
            2e-3 * math.log2(n) + n * (8e-8 / d + 5e-9 * series * passes),
            n * (60 + 24 * d + 50 * series * passes),
        )
    if not m:
        blocks = 2**d if method.on_grid else 1
        size = n / blocks
        seconds = passes * blocks * (size**2 * (size / 3 + series) / _FLOPS + 2e-8 * size**2 + 3e-4)
        return Cost(seconds, int(48 * size**2 + 64 * n * series))
    if method.on_grid:
        stencils = min((2**d - 1) * m**0.9 / (1.5 if d > 1 else 1), n) * math.log2(max(n / m, 2)) / d
        seconds = stencils * (2e-4 + m**3 / _FLOPS) + n * (series + cv) * passes * (1e-10 * m + 2e-8 / d)
        return Cost(1.4 * seconds, int(n * (90 + 16 * d + 110 * series)))
    return Cost(
        1.4 * n * passes * (1e-5 + 1e-9 * m**2 * d + 3e-10 * m * series), n * (20 * m + 100 + 90 * series)
    )


def search_cost(
    experiment: Sampled, task: Task, methods: Mapping[int, Method], cv: bool, cells: int, amplitudes: int
) -> Cost:
    """`cells` is the number of objectives for each size and series."""
    series, n = len(task.nu0) * len(task.replicates), max(methods)
    largest = {method: size for size, method in methods.items()}
    parts = [_evaluation(method, size, task.d, series, cv) for method, size in largest.items()]
    # Many amplitudes spread the estimates, and reach ν that need more than float64.
    evaluations = 10 + 2 * min(amplitudes, 16) + 3 * min(len(task.nu0), 4)
    shared = evaluations * sum(part.seconds for part in parts)
    serial = 1e-4 * cells * series * len(methods) + 5e-7 * n * series  # the interpolation, and the data
    memory = sum(part.memory for part in parts) + 1500 * cells * series * len(methods)
    if experiment.truth.kind != "sample_path":  # a function's estimates are large, and get more neighbours
        finer = {
            more: size for size, method in methods.items() for more in list(method.refinements(size))[:1]
        }
        for method, size in finer.items():
            share = _REFINED_ON_A_GRID if method.on_grid else 1
            shared += share * evaluations * _evaluation(method, size, task.d, series, cv).seconds
    if experiment.truth.kind == "smooth":  # the search reaches ν that need Arb
        dense = [
            (size, 2**task.d if method.on_grid else 1)
            for method, size in largest.items()
            if not (method.neighbours or method.periodic)
        ]
        shared += (
            12 * sum(blocks * arb_seconds(min(size // blocks, 512)) for size, blocks in dense) / task.d**2
        )
    if experiment.truth.kind == "sample_path" and not methods[n].periodic:
        exact = min(n, EXACT_RANGE)
        serial += len(task.nu0) * 2 * exact**3 / _FLOPS
        memory += 24 * exact**2 + (700 * n if experiment.grid(task.d) is None else 0)
    return Cost(shared + serial, memory, divisible=shared > serial)


def kernel_cost(methods: Mapping[int, Method], d: int, series: int, cv: bool, kernels: int) -> Cost:
    """Whitening every size for a number of fixed kernels."""
    largest = {method: size for size, method in methods.items()}
    parts = [_evaluation(method, size, d, series, cv) for method, size in largest.items()]
    return Cost(
        kernels * sum(part.seconds for part in parts) + 5e-7 * max(methods) * series,
        sum(part.memory for part in parts),
    )


def conditioning_cost(n: int, points: int, neighbours: int, d: int, series: int) -> Cost:
    """One kernel's mean and variance at new points, in float64."""
    if neighbours:
        seconds = points * (2e-5 + 1e-8 * neighbours**2 * (d - 1) + 2e-7 * series) + 1e-6 * n
        return Cost(seconds, (n + points) * (100 + 100 * series) + 2**15 * 32 * neighbours)
    seconds = n * (n * (n / 3 + points) + 4 * points * series) / _FLOPS + 2e-8 * n * (n + points) + 2e-3
    return Cost(seconds, 48 * n**2 + 100 * (n + points) * series + 96 * min(2**20, n * points))


def arb_seconds(n: int) -> float:
    """One evaluation in Arb, as kernels that are infinitely smooth need from a few dozen points on."""
    return 2e-3 + 8e-6 * n**2 + 5e-8 * n**3
