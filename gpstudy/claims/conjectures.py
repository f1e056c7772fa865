"""A user's own claims, as the config states them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import UNPREDICTED, Claim, Finding, Plot, Relation, Results, as_number
from gpstudy.claims.curves import Case
from gpstudy.claims.formulas import Formula
from gpstudy.claims.readings import ReadingName, is_smoothness_estimate
from gpstudy.claims.smoothness import ENVELOPES
from gpstudy.measures.base import Positive, Settings, as_list

_WORDS = {"limit": "limit of", "lim_inf": "lim inf of", "lim_sup": "lim sup of", "rate": "exponent of n in"}
_RELATIONS = {"=": "equal to", ">=": "at least", "<=": "at most"}
_LABEL_DIGITS = 1e-5  # a computed label need only be given as far as a verdict prints it


def _as_formula(given: str | float) -> str:
    Formula.parse(str(given))
    return str(given)


def _number_in(label: Any) -> float | None:
    """It may be a fraction."""
    try:
        number = Formula.parse(str(label)).at({})
    except ValueError:
        return None
    return None if math.isnan(number) else number


def matching(labels: Iterable[Any], wanted: Any) -> list[Any]:
    """The label that a value in `where` means, if there is one."""
    labels, number = list(labels), _number_in(wanted)
    exact = [label for label in labels if label == wanted]
    if exact or number is None:
        return exact
    distances = {label: abs(own - number) for label in labels if (own := _number_in(label)) is not None}
    close = [label for label, distance in distances.items() if distance <= _LABEL_DIGITS * abs(number)]
    return sorted(close, key=distances.__getitem__)[:1]


def numbers_of(settings: Mapping[str, Any], labels: Mapping[str, Any]) -> dict[str, float]:
    """What a prediction may name: the labels, and the numbers among the settings of the truth and the kernel.

    Where those two share a key, the plain name is the kernel's. Each can also be named after its section.
    """
    truth = settings.get("truth") or {}
    sections = {"truth": truth | truth.get("parameters", {}), "kernel": settings.get("kernel", {})}
    named = {
        name: value
        for section, keys in sections.items()
        for key, value in keys.items()
        for name in (key, f"{section}_{key}")
        if value is not None and not isinstance(value, bool)
    }
    named |= {**labels, "nu": labels["model"]} if "model" in labels else labels
    return {name: number for name, value in named.items() if (number := as_number(value)) is not None}


class Conjecture(Settings):
    """A claim of your own. It is judged from the cube, and never fails a run."""

    experiment: str = Field(description="The name of an experiment.")
    quantity: str = Field(description="A variable of that experiment's group of the cube.")
    where: dict[
        str, Annotated[tuple[int | float | str, ...], BeforeValidator(as_list), Field(min_length=1)]
    ] = Field(
        default={}, description="The only labels to read, by dimension. Every other gets a verdict each."
    )
    reading: ReadingName = Field(default="limit", description="limit, lim_inf, lim_sup or rate.")
    relation: Relation = Field(default="=", description='"=", ">=" or "<=".')
    predicted: Annotated[str | float, AfterValidator(_as_formula)] | None = Field(
        default=None, description="Arithmetic on the labels, such as nu0 + d/2. Without it, only measure."
    )
    resolution: Positive | None = Field(default=None, description="δ. Default: that of the built-in claims.")

    @property
    def formula(self) -> Formula | None:
        return None if self.predicted is None else Formula.parse(str(self.predicted))

    def _findings(self, results: Results) -> Iterator[Finding]:
        if results.name != self.experiment:
            return
        formula = self.formula

        def predicted(case: Case) -> float:
            return (
                formula.at(numbers_of(results.settings, {**results.labels, **case.labels}))
                if formula
                else UNPREDICTED
            )

        def undefined(case: Case) -> str:
            return (
                "the prediction is undefined in this case" if formula and math.isnan(predicted(case)) else ""
            )

        def labels(dim: str) -> list[Any]:
            held = [results.labels[dim]] if dim in results.labels else results.data[dim].values.tolist()
            meant = [label for wanted in self.where[dim] for label in matching(held, wanted)]
            return [label for label in held if label in meant]

        # A variant of a sweep may lack a label or a variable that the others have.
        where = {dim: labels(dim) for dim in self.where}
        if all(where.values()) and self.quantity in results.data:
            yield from Asymptotics(
                results.measure,
                self.quantity,
                self.reading,
                self.relation,
                predicted,
                unmet=undefined,
                where={dim: kept for dim, kept in where.items() if dim not in results.labels},
                resolution=self.resolution,
            )(results)

    def _plot(self, measure: str) -> Plot:
        if self.reading != "rate" and is_smoothness_estimate(measure, self.quantity):
            return ENVELOPES
        mean = "geometric mean" if self.reading == "rate" else "mean"
        caption = f"The {mean} of {self.quantity} over the replicates."
        caption += " Dashed lines are the predictions." * bool(self.formula)
        return Plot("rate" if self.reading == "rate" else "limit", self.quantity, caption)

    def as_claim(self, name: str, measure: str) -> Claim:
        """`measure` is that of its experiment."""
        quantity = f"the {_WORDS[self.reading]} {self.quantity}"
        statement = f"What is {quantity}?"
        if self.formula:
            statement = f"Is {quantity} {_RELATIONS[self.relation]} {self.formula}?"
        return Claim(
            name,
            "the config",
            statement,
            quantity,
            self._findings,
            self._plot(measure),
            "conjecture",
            assumes_theory=False,
        )
