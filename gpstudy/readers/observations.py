"""Points and values from any source, and how a user picks them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gpstudy.numerics.arithmetic import Floats, Ints

MOST_POINTS = 4_200_000  # on a regular grid
MOST_SCATTERED = 1_100_000
MOST_INPUTS = 12


@dataclass(frozen=True)
class Selection:
    """Which part of a file to read, and how."""

    inputs: Sequence[str] | None = None
    response: str | None = None
    spacing: Sequence[float] | None = None
    decimal: str | None = None
    select: Mapping[str, object] = field(
        default_factory=dict
    )  # a value by column or dimension; a group; a sheet


@dataclass(frozen=True)
class Observations:
    x: Floats  # (n, d), NaN where missing
    y: Floats
    inputs: tuple[str, ...]
    response: str
    place: Callable[[int], str]  # where the user finds a row
    notes: tuple[str, ...] = ()
    gridded: bool = False  # so that missing values are holes, and no mistake
    step: float = 0.0  # to which the file says that the values were rounded
    units: Mapping[str, str] = field(default_factory=dict)  # by input, where the file gives them

    def places(self, rows: Ints) -> str:
        more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
        return ", ".join(self.place(int(row)) for row in rows[:10]) + more


def printable(text: object) -> str:
    """A user's text, cut short and without the characters that would steer a terminal."""
    shown = "".join(c if c.isprintable() else " " for c in str(text)[:61])
    return shown if len(shown) <= 60 else shown[:57] + "..."


def listing(names: Sequence[object], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(printable, names[:most])) + more


def require_size(points: int, inputs: int = 1, most: int = MOST_POINTS) -> None:
    if points > most:
        raise ValueError(
            f"{points:,} points are too many: the limits are {MOST_POINTS:,} on a regular grid in up to "
            f"three dimensions and {MOST_SCATTERED:,} otherwise. Fit a part of the data"
        )
    if inputs > MOST_INPUTS:
        raise ValueError(
            f"{inputs:,} inputs are too many: the limit is {MOST_INPUTS}. Choose some with --inputs. "
            "A table needs one row for each point; save a matrix of gridded values as .npy"
        )


def position(wanted: str, names: Sequence[str], kind: str = "column") -> int:
    """Find a name, in any case, or a number counted from 1."""
    matches = [k for k, name in enumerate(names) if name == wanted] or [
        k for k, name in enumerate(names) if name.casefold() == wanted.strip().casefold()
    ]
    if len(matches) > 1:
        raise ValueError(f"more than one {kind} is called '{printable(wanted)}'; give its number instead")
    if matches:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise ValueError(f"there is no {kind} '{printable(wanted)}'; the file has {listing(names)}")


def columns(names: Sequence[str], selection: Selection, skip: Sequence[int] = ()) -> tuple[list[int], int]:
    """The inputs and the response. By default the response is last, and all the others are inputs."""
    named = [position(name, names) for name in selection.inputs or ()]
    free = [k for k in range(len(names)) if k not in named and k not in skip]
    if selection.response is None and not free:
        raise ValueError("no column is left for the response")
    response = free[-1] if selection.response is None else position(selection.response, names)
    inputs = named or [k for k in free if k != response]
    if not inputs or response in inputs or len(set(inputs)) < len(inputs):
        raise ValueError(
            f"a fit needs a response and different columns as inputs; the file has {listing(names)}"
        )
    return inputs, response
