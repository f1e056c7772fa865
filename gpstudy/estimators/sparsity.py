"""The error that a sparse engine puts into estimates, and more neighbours for those that need them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpstudy.estimators.cells import Cells
from gpstudy.estimators.nodes import STRIDE
from gpstudy.estimators.refine import Minima, refine, vertex
from gpstudy.numerics.arithmetic import Floats, Ints

_TOLERANCE = 5e-4  # of the interpolation, which is far below the error that called for more neighbours


def halving_change(cells: Cells, ends: Ints, node: Floats, terms: Floats) -> Floats:
    """How far minima move with half the neighbours, to first order. That needs the cruder rows at `ends` only."""
    table, nodes = cells.table, cells.table.nodes
    row = table.cruder[cells.row]
    table.require(ends, row)
    first, last = (replace(cells, row=row).terms(ends) - cells.terms(ends)).swapaxes(0, 1)[:, :, None]

    def changed(at: Floats) -> Floats:
        return terms + first + (last - first) * (at - ends[0]) / np.maximum(ends[1] - ends[0], 1)

    moved = vertex(cells, changed, node, 1.0, np.clip([node - STRIDE, node + STRIDE], 0, nodes.last))
    return abs(nodes.value(moved) - nodes.value(node))


def needs_finer(cells: Cells, value: Floats, error: Floats) -> np.ndarray:
    needs = np.zeros(len(cells), bool)
    for row, (method, n) in enumerate(cells.table.rows):
        if step := method.step_at(n):
            rough = (error > step.tolerance * np.maximum(value, 1)) | (value > step.always_from)
            needs |= rough & (cells.row == row)
    return needs


def refine_again(cells: Cells, steps: Ints, node: Floats) -> tuple[Ints, Minima, Ints]:
    """Minima on new rows, from the three steps of each cell's scan that lie nearest its old minimum.

    Returns the cells for which the precision ladder reaches those steps, with their minima and precision.
    """
    able = np.flatnonzero((steps >= 0).sum(axis=0) >= 3)
    nearest = np.argsort(np.where(steps >= 0, abs(steps - node), np.inf), axis=0, kind="stable")[:3]
    own = np.take_along_axis(steps, nearest, axis=0)
    cells.table.require(own[:, able], cells.row[able])
    able = able[cells.table.known(own[:, able], cells.row[able]).all(axis=0)]
    own, basin = own[:, able], np.stack([own.min(axis=0), own.max(axis=0)])[:, able]
    minima = refine(cells[able], own, own[0], basin, np.full(len(able), _TOLERANCE))
    return able, minima, cells.table.bits(own[:2].max(axis=0), cells.row[able])
