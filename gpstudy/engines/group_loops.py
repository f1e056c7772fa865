"""Conditioning sets shared by nearby points, and the sequential solve over them."""

import numpy as np
from numpy.typing import NDArray

from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.jit import compiled
from gpstudy.numerics.scalar_loops import add_product, divide, two_sum


@compiled
def unite(
    neighbours: NDArray[np.int32], first: int, order: Ints, cells: Ints, limit: int
) -> tuple[NDArray[np.int32], Ints, Ints]:
    """List each cell's points, each after those of its neighbours that are not yet listed.

    `neighbours` and `order` count from point `first`. A list is closed when it would pass `limit`. Returns the
    lists end to end, where each starts, and the place of each point's own entry. All that stands before a point
    precedes it in the sequence.
    """
    m = neighbours.shape[1]
    entries, used = np.empty(len(order) * (m + 1), np.int32), 0
    starts, groups = np.empty(len(order) + 1, np.int64), 0
    listed_in, places = np.full(first + len(order), -1), np.empty(len(order), np.int64)
    for k in range(len(order)):
        i, near, new = first + order[k], neighbours[order[k]], 1
        for j in near:
            new += listed_in[j] != groups
        if k == 0 or cells[k] != cells[k - 1] or used + new - starts[groups - 1] > limit:
            starts[groups], groups = used, groups + 1
        for j in near:
            if listed_in[j] != groups:
                entries[used], listed_in[j], used = j, groups, used + 1
        entries[used], listed_in[i], places[k], used = i, groups, used, used + 1
    starts[groups] = used
    return entries[:used].copy(), starts[: groups + 1].copy(), places


@compiled
def solve(
    entries: NDArray[np.int32], rows: Ints, w_hi: Floats, w_lo: Floats, y_hi: Floats, y_lo: Floats
) -> None:
    """Replace z by W⁻¹ z. Each of `rows` is (first entry, own entry, first weight), in sequence order."""
    series = y_hi.shape[1]
    hi, lo = np.empty(series), np.empty(series)
    for r in range(len(rows)):
        first, own, shift = rows[r, 0], rows[r, 1], rows[r, 2] - rows[r, 0]
        i = entries[own]
        for s in range(series):
            hi[s], lo[s] = y_hi[i, s], 0.0
        for k in range(first, own):
            j, w = np.uint64(entries[k]), (-w_hi[k + shift], -w_lo[k + shift])
            for s in range(series):
                hi[s], lo[s] = add_product((hi[s], lo[s]), w, (y_hi[j, s], y_lo[j, s]))
        for s in range(series):
            y_hi[i, s], y_lo[i, s] = divide(two_sum(hi[s], lo[s]), (w_hi[own + shift], w_lo[own + shift]))
