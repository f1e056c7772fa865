"""The declaration of a claim on where a variable of the cube goes as n grows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpstudy.claims.base import Finding, Relation, Results, label_text
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.readings import Quantity, ReadingName, read, size_axis, values_of

_OWN_FIELDS = ("d", "nu0", "estimator")  # of a verdict; any other label goes into its `case`


@dataclass(frozen=True)
class Asymptotics:
    """The `findings` of a claim on the limit or the rate of one variable of the cube.

    Called with an experiment of the given measure, it yields one finding for each `Case`, that is, for each
    combination of the quantity's labels. It reads the deep levels where there are any.

    Of the many amplitudes of the measure `smoothness` only that nearest 1 is read, unless `where` names others.
    """

    measure: str
    quantity: Quantity  # named as on the visited sizes, such as "nu" rather than "deep_nu"
    reading: ReadingName
    relation: Relation
    predicted: Callable[[Case], float]
    # A case for which this is false gets no verdict. It may look at labels and settings, but not at the data.
    applies: Callable[[Case], bool] = lambda case: True
    # Names a hypothesis that the case fails, or gives "". Such a case is still read, and is `not_applicable`.
    unmet: Callable[[Case], str] = lambda case: case.unmet
    where: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # the only labels to read, by dimension
    resolution: float | None = None  # by default that of the reading, in the case's d
    name: str = ""  # tells the verdicts apart where a claim has several quantities
    amended: Callable[[Case, Finding], Finding] = lambda case, finding: finding  # adjusts each finished finding

    @property
    def _takes_unit_amplitude(self) -> bool:
        return self.measure == "smoothness" and "amplitude" not in self.where

    def _cases(self, results: Results) -> Iterator[Case]:
        data = results.data.sel({dim: list(labels) for dim, labels in self.where.items()})
        if self._takes_unit_amplitude:
            data = data.sel(amplitude=[min(data["amplitude"].values, key=lambda a: abs(math.log(a)))])
        dims = list(map(str, values_of(self.quantity, data).dims))
        labelled = [dim for dim in dims if dim not in ("replicate", size_axis(dims))]
        labelled.sort(key=lambda dim: _OWN_FIELDS.index(dim) if dim in _OWN_FIELDS else len(_OWN_FIELDS))
        return cases(replace(results, data=data), self.measure, *labelled, applies=self.applies)

    def _case_text(self, case: Case) -> str:
        unsaid = [*_OWN_FIELDS, *["amplitude"] * self._takes_unit_amplitude]
        labels = {dim: label for dim, label in case.labels.items() if dim not in unsaid}
        return ", ".join(filter(None, [label_text(labels), self.name]))

    def __call__(self, results: Results) -> Iterator[Finding]:
        if results.measure != self.measure:
            return
        for case in self._cases(results):
            found = read(case, self.quantity, self.reading, self.relation, self.resolution)
            claimed = replace(
                found,
                predicted=self.predicted(case),
                unmet=self.unmet(case),
                case=self._case_text(case),
                details={"reading": self.reading, **found.details},
            )
            yield self.amended(case, claimed)


def together(*parts: Callable[[Results], Iterable[Finding]]) -> Callable[[Results], Iterator[Finding]]:
    """The findings of a claim that says several things."""
    return lambda results: (finding for part in parts for finding in part(results))
