"""Which rows can be fitted: missing values, no-data codes and repeats."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from gpstudy.estimators.inputs import repeats
from gpstudy.numerics.arithmetic import Floats, Ints
from gpstudy.readers.observations import Observations, listing, require_size

FEWEST_POINTS = 5
_CODES = re.compile(r"-99+(\.9+)?|9999+(\.9+)?|-3276[78]|32767|65535")
_FAR = 3.0  # times the range of the other values


def taken(data: Observations, rows: Ints, *notes: str) -> Observations:
    if len(rows) < FEWEST_POINTS:
        raise ValueError(f"a fit needs at least {FEWEST_POINTS} distinct points, and there are {len(rows)}")
    return replace(
        data,
        x=data.x[rows],
        y=data.y[rows],
        place=lambda row: data.place(int(rows[row])),
        notes=(*data.notes, *notes),
    )


def usable(data: Observations, drop_missing: bool) -> Observations:
    """The complete rows, each once, in the inputs that vary."""
    require_size(*data.x.shape)
    complete, notes = np.isfinite(data.x).all(axis=1) & np.isfinite(data.y), []
    if len(missing := np.flatnonzero(~complete)):
        places = data.places(missing)
        if not (drop_missing or (data.gridded and np.isnan(data.y[missing]).all())):
            raise ValueError(
                f"missing or infinite values in {places}; fill them in, or leave them out with --drop-missing"
            )
        notes.append(f"Left out for missing values: {places}.")
    kept = np.flatnonzero(complete)
    rows = np.delete(kept, repeats(np.column_stack([data.x[kept], data.y[kept]]))[1])
    if len(rows) < len(kept):
        notes.append(f"Repeated rows count once: {len(kept) - len(rows):,} left out.")
    data = taken(data, rows, *notes)
    varies, names = np.ptp(data.x, axis=0) > 0, np.array(data.inputs, dtype=object)
    if not varies.any():
        raise ValueError(f"a fit needs at least {FEWEST_POINTS} distinct points, and there is 1")
    notes = [f"Inputs that never change are left out: {listing(names[~varies].tolist())}."] * (
        not varies.all()
    )
    return replace(data, x=data.x[:, varies], inputs=tuple(names[varies]), notes=(*data.notes, *notes))


def no_data_codes(y: Floats) -> list[float]:
    """Extreme values that stand for no measurement.

    Such a value is far from all the others and repeats, or it is a customary code and stands clear of them.
    """
    values, counts = np.unique(y, return_counts=True)
    kept, codes = np.arange(len(values)), list[float]()
    for end in (-1, 0, -1, 0):
        rest = np.delete(kept, end)
        if len(rest) < 2 * FEWEST_POINTS:
            break
        value, span = values[kept[end]], np.ptp(np.quantile(values[rest], [0.1, 0.9]))
        gap, repeated = abs(value - values[rest[end]]), counts[kept[end]] > 1
        customary = bool(_CODES.fullmatch(f"{value:g}"))
        # Heavy tails have wide gaps too, but then the next gap is wide as well.
        far = gap > _FAR * max(span, abs(values[rest[end]] - np.median(values[rest])))
        if (far and (repeated or customary)) or (repeated and customary and gap > span / 4):
            kept, codes = rest, [*codes, float(value)]
    return codes
