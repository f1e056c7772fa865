"""What `gpstudy fit` does with its options."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

from gpstudy.fitting.joint import fit


def report(
    file: Path, as_json: bool, plot: Path | None, overwrite: bool, inputs: str | None, **options: Any
) -> str:
    if plot:
        from gpstudy.fitting.plot import checked

        checked(plot, overwrite)
    names = next(csv.reader([inputs], skipinitialspace=True)) if inputs else None
    result = fit(file, inputs=names, **options)
    if plot and result.leave_one_out:
        result.plot(plot, overwrite)
    return result.to_json() if as_json else str(result)
