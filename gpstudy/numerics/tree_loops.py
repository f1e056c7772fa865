"""Two searches on a k-d tree that SciPy's lacks: farthest points, and nearest predecessors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.numerics.jit import compiled, inner


class Tree(NamedTuple):
    """A complete binary tree: node k has children 2k and 2k + 1, and the root is node 1."""

    points: Floats  # leaf by leaf
    rows: Ints  # their rows in the caller's order
    leaves: Ints  # where each leaf starts, and the last one ends
    low: Floats  # bounding boxes of the nodes
    high: Floats
    earliest: Ints  # the least index below each node


def build(x: Floats) -> Tree:
    index = KDTree(x, leafsize=8).indices.astype(np.int64)
    leaves = np.array([0, len(x)])
    while len(x) > 16 * (len(leaves) - 1):
        leaves = np.sort(np.concatenate([leaves, (leaves[:-1] + leaves[1:]) // 2]))

    def upwards(reduce: np.ufunc, values: NDArray[np.generic]) -> NDArray[np.generic]:
        rows = [reduce.reduceat(values, leaves[:-1])]
        while len(rows[0]) > 1:
            rows.insert(0, reduce(rows[0][::2], rows[0][1::2]))
        return np.concatenate([rows[0], *rows])

    points = x[index]
    boxes = upwards(np.minimum, points), upwards(np.maximum, points), upwards(np.minimum, index)
    return Tree(points, index, leaves, *boxes)  # type: ignore[arg-type]


@inner
def _to_box(points: Floats, i: int, low: Floats, high: Floats, node: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += max(low[node, axis] - points[i, axis], points[i, axis] - high[node, axis], 0.0) ** 2
    return total


@inner
def _between(points: Floats, i: int, j: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[i, axis] - points[j, axis]) ** 2
    return total


@compiled
def farthest(tree: Tree, squares: Floats, count: int) -> Ints:
    """Pick `count` points, each the farthest from all before. `squares` are squared distances at the start."""
    points, index, leaves, low, high, _ = tree
    width = len(leaves) - 1
    gap, widest = squares[index], np.zeros(2 * width)
    for leaf in range(width):
        for j in range(leaves[leaf], leaves[leaf + 1]):
            widest[width + leaf] = max(widest[width + leaf], gap[j])
    for node in range(width - 1, 0, -1):
        widest[node] = max(widest[2 * node], widest[2 * node + 1])
    chosen, visited = np.empty(count, np.int64), np.empty(2 * width, np.int64)
    for step in range(count):
        node = 1
        while node < width:
            node = 2 * node + (widest[2 * node + 1] > widest[2 * node])
        pick = leaves[node - width]
        while gap[pick] < widest[node]:
            pick += 1
        chosen[step], gap[pick] = index[pick], -1.0
        visited[0], seen, done = 1, 1, 0
        while done < seen:
            node, done = visited[done], done + 1
            if node >= width:
                widest[node] = -1.0
                for j in range(leaves[node - width], leaves[node - width + 1]):
                    gap[j] = min(gap[j], _between(points, pick, j))
                    widest[node] = max(widest[node], gap[j])
            else:
                for child in range(2 * node, 2 * node + 2):
                    if _to_box(points, pick, low, high, child) <= widest[child]:
                        visited[seen], seen = child, seen + 1
        for k in range(seen - 1, -1, -1):
            node = visited[k]
            if node < width:
                widest[node] = max(widest[2 * node], widest[2 * node + 1])
    return chosen


@compiled
def predecessors(tree: Tree, m: int, first: int) -> NDArray[np.int32]:
    """From point `first` on: its m nearest earlier points, nearest first, ties to the earlier; −1 for none."""
    points, index, leaves, low, high, earliest = tree
    width = len(leaves) - 1
    found = np.full((len(points) - first, m), -1, np.int32)
    squares, stack = np.empty(m), np.empty(128, np.int64)
    for i in range(len(points)):
        own = index[i]
        if own < first:
            continue
        nearest, squares[:] = found[own - first], np.inf
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if earliest[node] >= own or _to_box(points, i, low, high, node) > squares[m - 1]:
                continue
            if node < width:
                nearer = _to_box(points, i, low, high, 2 * node + 1) < _to_box(points, i, low, high, 2 * node)
                stack[depth], stack[depth + 1], depth = 2 * node + 1 - nearer, 2 * node + nearer, depth + 2
                continue
            for j in range(leaves[node - width], leaves[node - width + 1]):
                other = index[j]
                if other >= own:
                    continue
                square, k = _between(points, i, j), m
                while k and (
                    square < squares[k - 1] or (square == squares[k - 1] and other < nearest[k - 1])
                ):
                    k -= 1
                    if k + 1 < m:
                        squares[k + 1], nearest[k + 1] = squares[k], nearest[k]
                if k < m:
                    squares[k], nearest[k] = square, other
    return found
