"""The global minimiser of many objectives over any one-parameter family of kernels, each with a status."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpstudy.engines.choice import Method, Sample
from gpstudy.estimators.cells import Cells
from gpstudy.estimators.nodes import Evaluator, Nodes, Table
from gpstudy.estimators.objectives import Estimator, evaluate
from gpstudy.estimators.refine import Minima, refine
from gpstudy.estimators.scan import Scan, scan
from gpstudy.estimators.sparsity import halving_change, needs_finer, refine_again
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.status import Status

_UNRESOLVED = 1e-2  # a relative error, left after all refinement, that rounding must be causing
_TOO_SPARSE = 0.05  # a relative error of the sparse engine beyond which an estimate is not `ok`
ROUNDING_SHARE = 0.02  # of the data fit, beyond which the rounding of the values drives an estimate


@dataclass(frozen=True)
class Estimates:
    """Arrays of shape (estimator, size, weight, series), except the terms."""

    value: Floats
    status: np.ndarray
    error: Floats  # of the interpolation, plus the change from fewer neighbours
    searched_to: Floats
    bits: Ints
    data_fit: Floats  # at the estimate, for σ = 1 and before weighting
    log_det: Floats
    nodes: Floats  # the parameter values of the scan
    scan_data_fit: Floats  # (family, size, node, series); NaN beyond the series' own search
    scan_log_det: Floats  # (family, size, node)


def evaluator_for(
    sample: Sample, family: Callable[[float], Kernel], estimators: Sequence[Estimator]
) -> Evaluator:
    """Evaluates in this process."""
    cv = any(estimator.family == "cv" for estimator in estimators)
    return lambda requests, _: [
        evaluate(sample, method, family(value), sizes, cv) for method, value, sizes in requests
    ]


def search(
    evaluator: Evaluator,
    methods: Mapping[int, Method],
    estimators: Sequence[Estimator],
    log_weights: Floats,
    bounds: tuple[float, float],
) -> Estimates:
    """Minimise at each size in `methods`. The data fit is multiplied by exp(log_weights), (weight, series)."""
    nodes, rows = Nodes(*bounds), [(method, n) for n, method in methods.items()]
    table = Table(nodes, methods, log_weights.shape[1], evaluator)
    shape = len(estimators), len(rows), *log_weights.shape
    estimator, row, weight, series = np.indices(shape).reshape(4, -1)
    cells = Cells(table, estimators, estimator, row, series, log_weights[weight, series])

    scanned = scan(cells)
    minima = _least_minimum(cells, scanned, np.array([_tolerance(*key) for key in rows])[row])
    terms = minima.terms[:, 1]
    node, status = _judge(cells, scanned, minima.node, minima.error, terms)
    value, found = nodes.value(node), status <= Status.at_upper_bound
    error = np.where(found, minima.error, np.nan)
    bits = table.bits(scanned.around(node)[1], row)
    if (k := np.flatnonzero(found & (table.cruder[row] >= 0))).size:
        error[k] += halving_change(cells[k], scanned.around(node)[:, k], node[k], minima.terms[..., k])
        some = cells[k]
        while (again := needs_finer(some, value[k], error[k]) & (status[k] == Status.ok)).any():
            k, some = k[again], replace(some[again], row=table.finer[some.row[again]])
            reached, better, used = refine_again(some, scanned.nodes[:, k], node[k])
            k, some = k[reached], some[reached]
            error[k] = better.error + abs(nodes.value(better.node) - value[k])
            node[k], value[k], terms[:, k] = better.node, nodes.value(better.node), better.terms[:, 1]
            status[k], bits[k] = _position(better.node, nodes), used
        allowed = np.array([method.allowed for method, _ in rows])[row] * np.maximum(value, 1)
        status[error > np.minimum(allowed, _TOO_SPARSE * value)] = Status.precision_limited

    f, r, k, s = np.ix_(np.arange(2), np.arange(len(rows)), nodes.scan(), np.arange(shape[3]))
    own = k <= scanned.reached.reshape(shape).max(axis=(0, 2))[:, None]
    return Estimates(
        value=value.reshape(shape),
        status=status.reshape(shape),
        error=error.reshape(shape),
        searched_to=nodes.value(np.maximum(scanned.reached, 0)).reshape(shape),
        bits=bits.reshape(shape),
        data_fit=np.exp(terms[0]).reshape(shape),
        log_det=terms[1].reshape(shape),
        nodes=nodes.value(nodes.scan()),
        scan_data_fit=np.where(own, table.data_fit(k, r, f, s), np.nan),
        scan_log_det=np.where(own.any(axis=-1), table.log_det(k, r, f)[..., 0], np.nan),
    )


def _tolerance(method: Method, n: int) -> float:
    """Few points give flat objectives, whose error estimates need a wider margin to keep errors below 1e-4."""
    return 2e-4 if method.neighbours else 5e-5 if n > 512 else 1.5e-5


def _least_minimum(cells: Cells, scanned: Scan, tolerance: Floats) -> Minima:
    """Refine every local minimum of the scan, and keep each cell's least. NaN where there is nothing to refine."""
    values = np.pad(scanned.values, ((1, 1), (0, 0)), constant_values=np.inf)
    step, cell = np.nonzero(
        (values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]) & ~_degenerate(cells, scanned)
    )
    start = scanned.nodes[step, cell]
    bracket = np.stack(
        [scanned.nodes[np.maximum(step - 1, 0), cell], np.maximum(scanned.nodes[step + 1, cell], start)]
    )
    some = cells[cell]
    minima = refine(some, scanned.nodes[:, cell], start, bracket, tolerance[cell])
    order = np.lexsort((some.objective(minima.node, minima.terms[:, 1]), cell))
    best = order[np.diff(cell[order], prepend=-1) > 0]

    def by_cell(values: Floats) -> Floats:
        found = np.full((*values.shape[:-1], len(cells)), np.nan)
        found[..., cell[best]] = values[..., best]
        return found

    return Minima(by_cell(minima.node), by_cell(minima.error), by_cell(minima.terms))


def _position(node: Floats, nodes: Nodes) -> np.ndarray:
    return np.select(
        [node <= 0, node >= nodes.last], [Status.at_lower_bound, Status.at_upper_bound], Status.ok
    )


def _degenerate(cells: Cells, scanned: Scan) -> np.ndarray:
    """Data that are all zero, or an objective that does not depend on the parameter."""
    least = scanned.values.min(axis=0)
    most = np.where(scanned.nodes >= 0, scanned.values, -np.inf).max(axis=0)
    flat = (most - least <= 1e-11 * (cells.n + abs(least))) & (scanned.reached == cells.table.nodes.last)
    return flat | (cells.terms(np.zeros(len(cells), int))[0] == -np.inf)


def _judge(
    cells: Cells, scanned: Scan, node: Floats, error: Floats, terms: Floats
) -> tuple[Floats, np.ndarray]:
    """Each cell's status. Where that is a limit, the node moves to the furthest that can be trusted."""
    nodes = cells.table.nodes
    status = _position(node, nodes)
    status[~(error <= _UNRESOLVED * nodes.value(node)) | scanned.cut_short] = Status.precision_limited
    node = np.where(np.isnan(node), 0, node)

    # The share of rounding in the data fit, between the scan's nodes on either side of the minimum.
    columns, valid = np.arange(len(cells)), scanned.nodes >= 0
    with np.errstate(divide="ignore", invalid="ignore"):

        def log_noise(at: Ints) -> Floats:
            return np.log(np.maximum(cells.table.rounding_fit(at, cells.row, cells.series), 1e-300))

        excess = log_noise(scanned.nodes) - cells.terms(scanned.nodes)[0] - np.log(ROUNDING_SHARE)

        def between(upper: Ints, values: np.ndarray) -> np.ndarray:
            return values[[np.maximum(upper - 1, 0), upper], columns]

        a, b = ends = scanned.around(node)
        noise_a, noise_b = log_noise(ends)
        noise = noise_b + (noise_a - noise_b) * (b - node) / np.maximum(b - a, 1)
        # Rounding only raises the data fit, so it cannot have pushed an estimate to the upper bound.
        limited = (noise - terms[0] > np.log(ROUNDING_SHARE)) & (status != Status.at_upper_bound)
        upper = (valid & (excess > 0)).argmax(axis=0)
        (a, b), (excess_a, excess_b) = between(upper, scanned.nodes), between(upper, excess)
        crossing = np.where(
            b > a, a + (b - a) * excess_a / (excess_a - excess_b), np.where(excess_b > 0, a, node)
        )
    status[limited], node = Status.data_limited, np.where(limited, np.clip(crossing, 0, node), node)

    degenerate = _degenerate(cells, scanned)
    status[degenerate] = Status.degenerate
    return np.where(degenerate, np.nan, node), status.astype(np.int8)
