"""The status of an estimate: whether its search, its data and its engine can be trusted."""

from __future__ import annotations

import numpy as np

from gpstudy.estimators.nodes import NO_NODE
from gpstudy.estimators.problems import LARGEST_LOG_FIT, Problems
from gpstudy.estimators.refine import Minima
from gpstudy.estimators.scan import Scan
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.status import Status

ROUNDING_SHARE = 0.02  # if rounding explains more of the data fit than this, an estimate is `data_limited`
_UNRESOLVED = 1e-2  # a relative error, left after all refinement, that rounding must be causing
_NO_ROUNDING = -1e6  # stands for the logarithm of zero


def status_of(
    at_lower: np.ndarray | bool,
    at_upper: np.ndarray | bool,
    unresolved: np.ndarray | bool = False,
    rounding_share: Floats | float = 0.0,
    degenerate: np.ndarray | bool = False,
) -> np.ndarray:
    """The one status rule, for any optimiser. The first condition that holds decides.

    `rounding_share` is the part of the data fit at the estimate that the rounding of the values explains.
    Rounding only raises the data fit, so it cannot have pushed an estimate to the upper bound.
    """
    safely_at_upper = np.logical_and(at_upper, np.logical_not(unresolved))
    rules = {
        Status.degenerate: degenerate,
        Status.data_limited: np.greater(rounding_share, ROUNDING_SHARE) & ~safely_at_upper,
        Status.precision_limited: unresolved,
        Status.at_lower_bound: at_lower,
        Status.at_upper_bound: at_upper,
    }
    return np.select(np.broadcast_arrays(*rules.values()), list(rules), Status.ok).astype(np.int8)


def is_degenerate(problems: Problems, scanned: Scan) -> np.ndarray:
    """Whether the data are all zero, or the objective does not depend on the parameter."""
    least = scanned.values.min(axis=0)
    most = np.where(scanned.nodes != NO_NODE, scanned.values, -np.inf).max(axis=0)
    flat = most - least <= 1e-11 * (problems.n + abs(least))
    no_data = problems.terms(np.zeros(len(problems), int))[0] == -np.inf
    return (flat & (scanned.reached == problems.table.nodes.last)) | no_data


def judge(problems: Problems, scanned: Scan, minima: Minima) -> tuple[Floats, np.ndarray]:
    """Return each problem's node and status.

    For a `data_limited` problem, the node is lowered to where rounding first explains `ROUNDING_SHARE` of the data
    fit.
    """
    nodes, log_fit = problems.table.nodes, minima.terms[0, 1]
    node = np.nan_to_num(minima.node)
    out_of_range = (abs(log_fit + problems.log_weight) > LARGEST_LOG_FIT - 10) & ~problems.profiled
    inside = (node > 0) & (node < nodes.last)
    unresolved = ~(minima.error <= _UNRESOLVED * nodes.value(node)) | scanned.cut_short
    with np.errstate(invalid="ignore", over="ignore"):
        share = np.exp(_log_rounding_between_steps(problems, scanned, node) - log_fit)
    status = status_of(
        node <= 0,
        node >= nodes.last,
        unresolved | (out_of_range & inside),
        share,
        is_degenerate(problems, scanned),
    )
    node = np.where(status == Status.data_limited, _where_rounding_takes_over(problems, scanned, node), node)
    return np.where(status == Status.degenerate, np.nan, node), status


def _log_rounding(problems: Problems, node: Ints) -> Floats:
    return np.maximum(problems.table.log_rounding_fit(node, problems.row, problems.series), _NO_ROUNDING)


def _log_rounding_between_steps(problems: Problems, scanned: Scan, node: Floats) -> Floats:
    below, above = ends = scanned.around(node)
    at_below, at_above = _log_rounding(problems, ends)
    return at_above + (at_below - at_above) * (above - node) / np.maximum(above - below, 1)


def _where_rounding_takes_over(problems: Problems, scanned: Scan, node: Floats) -> Floats:
    """The node, no higher than the given one, at which rounding first has its largest allowed share."""
    steps, columns = scanned.nodes, np.arange(len(problems))
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = _log_rounding(problems, steps) - problems.terms(steps)[0] - np.log(ROUNDING_SHARE)
        first = ((steps != NO_NODE) & (excess > 0)).argmax(axis=0)
        pair = [np.maximum(first - 1, 0), first], columns
        (below, above), (at_below, at_above) = steps[pair], excess[pair]
        between = below + (above - below) * at_below / (at_below - at_above)
    return np.clip(np.where(above > below, between, np.where(at_above > 0, below, node)), 0, node)
