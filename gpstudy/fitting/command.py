"""What `gpstudy fit` does with its options."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Any

from gpstudy.fitting.procedure import fit
from gpstudy.fitting.result import Fit, writable
from gpstudy.readers.files import existing, new_points
from gpstudy.status import Status

_FORMULA = "=", "+", "-", "@", "\t", "\r"  # with which a spreadsheet would run a cell


def report(
    file: Path,
    as_json: bool,
    plot: Path | None,
    predict: Path | None,
    out: Path | None,
    overwrite: bool,
    inputs: str | None,
    select: list[str] | None,
    noise: str,
    rotation: str,
    **options: Any,
) -> None:
    """The result is printed first, so that a fault in the new points does not cost a long fit."""
    if (predict is None) != (out is None):
        raise ValueError(
            "--predict and --out go together: one names the new points, the other the table to write"
        )
    if predict and out:
        if out.suffix.lower() != ".csv":
            raise ValueError(
                f"the predictions are a CSV table, so their file's name must end in .csv, unlike {out}"
            )
        if out.resolve() in (file.resolve(), existing(predict).resolve()):
            raise ValueError(f"--out would replace {out}, which is read; name a new file")
        writable(out, overwrite)
    if plot:
        from gpstudy.fitting.plot import checked

        checked(plot, overwrite)
    if any("=" not in pair for pair in select or ()):
        raise ValueError("--select takes NAME=VALUE")
    result = fit(
        file,
        inputs=next(csv.reader([inputs], skipinitialspace=True)) if inputs else None,
        select=dict(pair.split("=", 1) for pair in select or ()),
        noise=_number_or_word(noise),
        rotation=_number_or_word(rotation),
        **options,
    )
    print(result.to_json() if as_json else result, flush=True)
    if plot and result.fitted and result.fitted.joint:
        result.plot(plot, overwrite)
    if predict and out:
        _write_predictions(result, predict, out, overwrite, options["decimal"])


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _write_predictions(result: Fit, points: Path, out: Path, overwrite: bool, decimal: str | None) -> None:
    try:
        x, table = new_points(points, result.inputs, decimal)
    except ValueError as error:
        raise ValueError(f"in {points}, {error}") from None
    found = result.predict(x).to_dataframe()
    found["status"] = found["status"].map({int(status): status.name for status in Status})
    table.columns = [
        "'" * name.startswith(_FORMULA) + name + " (input)" * (name in found) for name in table.columns
    ]
    table.join(found).to_csv(out, index=False, mode="w" if overwrite else "x")
