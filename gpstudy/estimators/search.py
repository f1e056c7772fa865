"""The global minimiser of many objectives over a one-parameter family of kernels, each with a status.

An objective depends on the data only through two terms, the data fit and the log-determinant. Evaluating them
takes a factorisation, which then serves every estimator, amplitude and series. So all the problems are solved
together, from one table of terms:

1. `scan` steps up from the lower bound until each objective has clearly risen.
2. `refine` finds the bottom of every dip that the scan saw, and the least is kept.
3. `judge` gives each estimate its status.
4. Estimates from a sparse engine get more neighbours until they stop moving (see `sparsity`).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudy.engines.choice import Method, Sample
from gpstudy.estimators.judging import is_degenerate, judge, status_of
from gpstudy.estimators.nodes import NO_NODE, Nodes
from gpstudy.estimators.objectives import FAMILIES, Estimator, evaluate
from gpstudy.estimators.problems import Problems
from gpstudy.estimators.refine import Minima, refine
from gpstudy.estimators.scan import Scan, residuals_still_fall, scan
from gpstudy.estimators.sparsity import change_with_half, moves_too_far, refine_again
from gpstudy.estimators.table import NO_ROW, Evaluator, Table
from gpstudy.model.kernels import Kernel
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats, Ints
from gpstudy.status import Status


@dataclass(frozen=True)
class Estimates:
    """Arrays of shape (estimator, size, weight, series), except the terms of the scan."""

    value: Floats
    status: np.ndarray
    error: Floats  # of the interpolation, plus the change from fewer neighbours
    searched_to: Floats
    bits: Ints
    log_data_fit: Floats  # at the estimate, for σ = 1 and before weighting
    log_det: Floats
    nodes: Floats  # the parameter values of the scan
    scan_log_data_fit: Floats  # (family, size, node, series); NaN beyond the series' own search
    scan_log_det: Floats  # (family, size, node)

    @property
    def data_fit(self) -> Floats:
        return np.exp(self.log_data_fit)

    @property
    def scan_data_fit(self) -> Floats:
        return np.exp(self.scan_log_data_fit)


@dataclass(frozen=True)
class _Solutions:
    """The result for each problem. The steps of the search update these arrays in place."""

    node: Floats
    status: np.ndarray
    error: Floats
    terms: Floats
    bits: Ints


def evaluator_for(
    sample: Sample, family: Callable[[float], Kernel], estimators: Sequence[Estimator]
) -> Evaluator:
    """Return an `Evaluator` that computes the terms in this process, one request after another."""
    cv = any(estimator.family == "cv" for estimator in estimators)
    return lambda requests: [
        evaluate(sample, method, family(value), sizes, cv) for method, value, sizes in requests
    ]


def markov_smoothnesses(d: int, bounds: tuple[float, float]) -> list[float]:
    """The ν at which ν + d/2 is an integer, and the inverse of the Matérn kernel is a differential operator.

    There the residuals next to the boundary can vanish, so CV can have a minimum too narrow for the scan to see.
    """
    return [nu for nu in np.arange(1 - d % 2 / 2, min(bounds[1], 12)).tolist() if nu > bounds[0]]


def search(
    evaluator: Evaluator,
    methods: Mapping[int, Method],
    estimators: Sequence[Estimator],
    log_weights: Floats,
    bounds: tuple[float, float],
    landmarks: Sequence[float] = (),
) -> Estimates:
    """Minimise at each size in `methods`. The data fit is multiplied by exp(log_weights), (weight, series).

    `landmarks` are parameter values at which CV may have a narrow minimum.
    """
    nodes = Nodes(*bounds)
    table = Table(nodes, methods, log_weights.shape[1], evaluator)
    shape = len(estimators), len(methods), *log_weights.shape
    estimator, row, weight, series = np.indices(shape).reshape(4, -1)
    problems = Problems(table, estimators, estimator, row, series, log_weights[weight, series])

    scanned = scan(problems)
    minima = _least_minima(problems, scanned, landmarks)
    node, status = judge(problems, scanned, minima)
    error = np.where(status <= Status.at_upper_bound, minima.error, np.nan)
    bits = table.bits(scanned.around(node)[1], row)
    solutions = _Solutions(node, status, error, minima.terms[:, 1], bits)
    _control_sparse_error(problems, scanned, minima, solutions)

    scan_log_data_fit, scan_log_det = _terms_of_scan(table, scanned.reached.reshape(shape))
    return Estimates(
        value=nodes.value(solutions.node).reshape(shape),
        status=solutions.status.reshape(shape),
        error=solutions.error.reshape(shape),
        searched_to=nodes.value(np.maximum(scanned.reached, 0)).reshape(shape),
        bits=solutions.bits.reshape(shape),
        log_data_fit=solutions.terms[0].reshape(shape),
        log_det=solutions.terms[1].reshape(shape),
        nodes=nodes.value(nodes.scan()),
        scan_log_data_fit=scan_log_data_fit,
        scan_log_det=scan_log_det,
    )


def _tolerance(method: Method, n: int) -> float:
    """Return the error at which refinement stops.

    Few points give flat objectives, whose error estimates need a wider margin to keep true errors below 1e-4.
    """
    return 2e-4 if method.neighbours else 5e-5 if n > 512 else 1.5e-5


# A dip is a local minimum among the known nodes. The arrays hold each one's problem, its node, and the nodes
# below and above it.
Dips = tuple[Ints, Ints, Ints, Ints]


def _dips_of_scan(problems: Problems, scanned: Scan) -> Dips:
    values = np.pad(scanned.values, ((1, 1), (0, 0)), constant_values=np.inf)
    is_dip = (values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:])
    step, problem = np.nonzero(is_dip & ~is_degenerate(problems, scanned))
    lowest, below, above = (scanned.nodes[np.maximum(step + k, 0), problem] for k in (0, -1, 1))
    return problem, lowest, below, np.maximum(above, lowest)


def _dips_at_landmarks(problems: Problems, scanned: Scan, landmarks: Sequence[float]) -> Iterator[Dips]:
    """The landmarks at which CV's objective lies below all that the scan saw."""
    table, wanted = problems.table, {}
    for node in map(table.nodes.nearest, landmarks if problems.cross_validates.any() else ()):
        ends = scanned.around(node)
        may_dip = residuals_still_fall(problems, problems.terms(ends[0]), problems.terms(ends[1]))
        if len(which := np.flatnonzero(may_dip & (ends[0] < node) & (node < ends[1]))):
            wanted[node] = which, np.full(len(which), node), ends[0, which], ends[1, which]
    if wanted:
        which, at = (np.concatenate([dips[k] for dips in wanted.values()]) for k in (0, 1))
        table.require(at, problems.row[which])
    for which, at, below, above in wanted.values():
        some = problems[which]
        lower = some.objective(at, some.terms(at)) < scanned.values[:, which].min(axis=0)
        yield which[lower], at[lower], below[lower], above[lower]


def _least_minima(problems: Problems, scanned: Scan, landmarks: Sequence[float]) -> Minima:
    """Refine every dip, and keep each problem's least. NaN where there is nothing to refine."""
    dips = [_dips_of_scan(problems, scanned), *_dips_at_landmarks(problems, scanned, landmarks)]
    problem, lowest, below, above = map(np.concatenate, zip(*dips, strict=True))
    some, steps = problems[problem], scanned.nodes[:, problem]
    own = np.concatenate([steps, [np.where((steps == lowest).any(axis=0), NO_NODE, lowest)]])
    tolerance = np.array([_tolerance(*row) for row in problems.table.rows])[some.row]
    minima = refine(some, own, lowest, np.stack([below, above]), tolerance)
    by_problem_then_value = np.lexsort((some.objective(minima.node, minima.terms[:, 1]), problem))
    least = by_problem_then_value[np.diff(problem[by_problem_then_value], prepend=-1) > 0]

    def by_problem(values: Floats) -> Floats:
        found = np.full((*values.shape[:-1], len(problems)), np.nan)
        found[..., problem[least]] = values[..., least]
        return found

    return Minima(by_problem(minima.node), by_problem(minima.error), by_problem(minima.terms))


def _control_sparse_error(problems: Problems, scanned: Scan, minima: Minima, found: _Solutions) -> None:
    """Add each sparse estimate's change from fewer neighbours to its error, and apply the rule of `sparsity`."""
    table, nodes = problems.table, problems.table.nodes
    sparse = np.flatnonzero((found.status <= Status.at_upper_bound) & (table.cruder[problems.row] != NO_ROW))
    if not len(sparse):
        return
    ends = scanned.around(found.node)[:, sparse]
    found.error[sparse] += change_with_half(
        problems[sparse], ends, found.node[sparse], minima.terms[..., sparse]
    )
    tolerance = np.array([method.tolerance for method, _ in table.rows])[problems.row]

    def still_moving(which: Ints) -> np.ndarray:
        return moves_too_far(found.error[which], nodes.value(found.node[which]), tolerance[which])

    def within_budget(which: Ints, row: Ints) -> np.ndarray:
        """In Arb, twice the neighbours would take minutes."""
        return (table.finer[row] != NO_ROW) & (found.bits[which] <= DOUBLE_DOUBLE.bits)

    which, row = sparse, problems.row[sparse]
    while (again := still_moving(which) & within_budget(which, row)).any():
        which, row = which[again], table.finer[row[again]]
        finer = problems[which].on_rows(row)
        reached, better, bits = refine_again(finer, scanned.nodes[:, which], found.node[which])
        which, row = which[reached], row[reached]
        found.error[which] = better.error + abs(nodes.value(better.node) - nodes.value(found.node[which]))
        found.node[which], found.terms[:, which], found.bits[which] = better.node, better.terms[:, 1], bits
        found.status[which] = status_of(better.node <= 0, better.node >= nodes.last)
    found.status[sparse[still_moving(sparse)]] = Status.neighbour_limited


def _terms_of_scan(table: Table, reached: Ints) -> tuple[Floats, Floats]:
    """The terms at the steps of the scan, as far as some problem of each size and series went."""
    _, sizes, _, series_count = reached.shape
    family, row, node, series = np.ix_(
        np.arange(len(FAMILIES)), np.arange(sizes), table.nodes.scan(), np.arange(series_count)
    )
    own = node <= reached.max(axis=(0, 2))[:, None]
    log_data_fit = np.where(own, table.log_data_fit(node, row, family, series), np.nan)
    return log_data_fit, np.where(own.any(axis=-1), table.log_det(node, row, family)[..., 0], np.nan)
