"""Double-double Cholesky factorisation, triangular solve and matrix product.

All three sweep a matrix, two rows at a time, over a panel of eight columns with shape (rows, 2, 8):
high parts, then low parts. A row's result does not depend on the rows after it, nor on the other columns.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpstudy.numerics.jit import compiled, inner
from gpstudy.numerics.scalar_loops import Floats, divide, multiply, sqrt, subtract

LANES = 8
RUN = 64  # terms summed between normalisations; the error of a run grows with its length


@intrinsic
def _subtract_run(context: Any, addresses: Any, stride: Any, count: Any, row_sums: Any) -> Any:
    """target[r] −= Σ_k a[r, k] panel[k] for r = 0, 1, given the addresses of (target, hi, lo, panel, peaks).

    The sum s starts from a bias of 4 Σ|a| max|b|, so that successive values lie within a factor of two.
    Then s − fma(a, b, s) is exact, and a term costs six operations in place of twelve.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, high, low, panel, peaks = cgutils.unpack_tuple(builder, arguments[0])
        stride, count = arguments[1:3]
        double = ir.DoubleType()
        vector = ir.VectorType(double, LANES)
        zero = ir.Constant(vector, [0.0] * LANES)

        def call(name: str, *values: Any) -> Any:
            kind = ir.FunctionType(vector, [vector] * len(values))
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
            return builder.call(function, values)

        def pointer(address: Any, kind: Any, index: Any) -> Any:
            return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])

        def lanes(address: Any, row: Any, part: int) -> Any:
            return pointer(address, vector, builder.add(builder.add(row, row), count.type(part)))

        def spread(value: Any) -> Any:
            first = builder.insert_element(zero, value, ir.IntType(32)(0))
            return builder.shuffle_vector(
                first, zero, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
            )

        def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
            s = builder.fadd(a, b)
            v = builder.fsub(s, a)
            return s, builder.fadd(builder.fsub(a, builder.fsub(s, v)), builder.fsub(b, v))

        peak = builder.load(builder.inttoptr(peaks, vector.as_pointer()), align=8)
        biases = [
            builder.fmul(spread(builder.fmul(size, double(4.0))), peak)
            for size in cgutils.unpack_tuple(builder, arguments[3])
        ]
        sums = [cgutils.alloca_once_value(builder, bias) for bias in biases]
        errors = [cgutils.alloca_once_value(builder, zero) for _ in biases]

        with cgutils.for_range(builder, count) as loop:
            k = loop.index
            b_hi, b_lo = (builder.load(lanes(panel, k, part), align=8) for part in range(2))
            for s, error, entry in zip(sums, errors, (k, builder.add(k, stride)), strict=True):
                a_hi, a_lo = (spread(builder.load(pointer(part, double, entry))) for part in (high, low))
                old = builder.load(s)
                new = call("fma", a_hi, b_hi, old)
                lost = call("fma", a_hi, b_hi, builder.fsub(old, new))
                builder.store(new, s)
                lost = builder.fadd(call("fma", a_hi, b_lo, lost), builder.load(error))
                builder.store(call("fma", a_lo, b_hi, lost), error)

        for r in range(2):
            hi, lo = (lanes(target, count.type(r), part) for part in range(2))
            s, e = two_sum(builder.load(hi, align=8), builder.fsub(biases[r], builder.load(sums[r])))
            s, e = two_sum(
                s, builder.fadd(e, builder.fsub(builder.load(lo, align=8), builder.load(errors[r])))
            )
            builder.store(s, hi, align=8)
            builder.store(e, lo, align=8)
        return context.get_dummy_value()

    return types.void(addresses, stride, count, row_sums), generate


subtract_run: Any = _subtract_run


Matrix = tuple[Floats, Floats, Floats]  # high parts, low parts, and Σ|a| over each run of each row
Panel = tuple[Floats, Floats]  # the numbers, and max|b| over each run of each column


@inner
def _new_panel(rows: int) -> Panel:
    return np.zeros((rows + 2, 2, LANES)), np.zeros((rows // RUN + 1, LANES))  # a spare row for an odd end


@inner
def _subtract_rows(target: Floats, a: Matrix, i: int, b: Panel, first: int, last: int) -> None:
    """target[i:i+2] −= a[i:i+2, first:last] b[first:last]."""
    hi, lo, sums = a
    width, second = hi.shape[1], min(i + 1, len(hi) - 1)
    for k in range(first, last, RUN):
        entry, run = 8 * (i * width + k), k // RUN
        addresses = (
            np.int64(target.ctypes.data) + 16 * LANES * i,
            np.int64(hi.ctypes.data) + entry,
            np.int64(lo.ctypes.data) + entry,
            np.int64(b[0].ctypes.data) + 16 * LANES * k,
            np.int64(b[1].ctypes.data) + 8 * LANES * run,
        )
        subtract_run(addresses, (second - i) * width, min(RUN, last - k), (sums[i, run], sums[second, run]))


@compiled
def _substitute(a: Matrix, b: Panel, first: int, last: int) -> None:
    """Forward substitution on rows `first` to `last` of a panel whose earlier rows are zero."""
    (hi, lo, _), (x, peaks) = a, b
    peaks[:] = 0.0
    for i in range(first, last, 2):
        _subtract_rows(x, a, i, b, first, i)
        for r in range(i, min(i + 2, last)):
            inverse = divide((1.0, 0.0), (hi[r, r], lo[r, r]))
            link = (hi[r, i], lo[r, i]) if r > i else (0.0, 0.0)
            for j in range(LANES):
                rest = subtract((x[r, 0, j], x[r, 1, j]), multiply(link, (x[i, 0, j], x[i, 1, j])))
                x[r, 0, j], x[r, 1, j] = multiply(rest, inverse)
                peaks[r // RUN, j] = max(peaks[r // RUN, j], abs(x[r, 0, j]))


@compiled
def cholesky(hi: Floats, lo: Floats) -> int:
    """Overwrite a lower triangle with its factor. Returns the number of rows before a pivot fails."""
    n = len(hi)
    sums, b = np.zeros((n, n // RUN + 1)), _new_panel(n)
    a, x = (hi, lo, sums), b[0]
    for start in range(0, n, LANES):
        stop = min(start + LANES, n)
        for i in range(start, stop):
            for k in range(i + 1):
                x[k, 0, i - start], x[k, 1, i - start] = hi[i, k], lo[i, k]
        _substitute(a, b, np.int64(0), start)
        for k in range(start):
            for i in range(start, stop):
                hi[i, k], lo[i, k] = x[k, 0, i - start], x[k, 1, i - start]
                sums[i, k // RUN] += abs(hi[i, k])
        for i in range(start, stop, 2):
            _subtract_rows(x, a, i, b, np.int64(0), start)
        for i in range(start, stop):
            for j in range(start, i + 1):
                rest = (x[j, 0, i - start], x[j, 1, i - start])
                for k in range(start, j):
                    rest = subtract(rest, multiply((hi[i, k], lo[i, k]), (hi[j, k], lo[j, k])))
                if j < i:
                    hi[i, j], lo[i, j] = divide(rest, (hi[j, j], lo[j, j]))
                elif rest[0] > 0.0:
                    hi[i, i], lo[i, i] = sqrt(rest)
                else:
                    return i
                sums[i, j // RUN] += abs(hi[i, j])
    return n


@compiled
def sweep(
    hi: Floats, lo: Floats, b_hi: Floats, b_lo: Floats, x_hi: Floats, x_lo: Floats, solve: bool
) -> None:
    """x = a⁻¹ b for lower triangular a if `solve`, and else x = a b. Leading zeros of b cost nothing."""
    rows, columns = b_hi.shape
    sums, b = np.zeros((len(hi), rows // RUN + 1)), _new_panel(rows)
    for i in range(len(hi)):
        for k in range(i if solve else rows):
            sums[i, k // RUN] += abs(hi[i, k])
    a, (panel, peaks) = (hi, lo, sums), b
    result, sign = (panel, 1.0) if solve else (_new_panel(len(hi))[0], -1.0)
    for start in range(0, columns, LANES):
        width, first = min(LANES, columns - start), rows
        result[:] = 0.0
        peaks[:] = 0.0
        for k in range(rows):
            for j in range(width):
                panel[k, 0, j], panel[k, 1, j] = sign * b_hi[k, start + j], sign * b_lo[k, start + j]
                peaks[k // RUN, j] = max(peaks[k // RUN, j], abs(panel[k, 0, j]))
                if k < first and panel[k, 0, j] != 0.0:
                    first = k - k % RUN
        if solve:
            _substitute(a, b, first, rows)
        else:
            for i in range(0, len(hi), 2):
                _subtract_rows(result, a, i, b, first, rows)
        for i in range(len(x_hi)):
            for j in range(width):
                x_hi[i, start + j], x_lo[i, start + j] = result[i, 0, j], result[i, 1, j]
