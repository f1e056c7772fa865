"""Checking a config's claims against its experiments, so that a slip shows before anything is simulated."""

from collections.abc import Iterator, Mapping
from typing import Any

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Claim
from gpstudy.claims.conjectures import Conjecture, matching, numbers_of
from gpstudy.claims.readings import size_axis
from gpstudy.measures.base import Experiment
from gpstudy.study.sweeps import Sweep, variants_of
from gpstudy.study.validation import brief, suggest, validate

_MOST_LISTED = 20  # labels in a message


def _problems(claim: Conjecture, experiments: Mapping[str, Experiment | Sweep]) -> Iterator[str]:
    """Each after its key."""
    if claim.experiment not in experiments:
        yield f"experiment: there is no {brief(claim.experiment)}; {suggest(claim.experiment, experiments)}"
        return
    experiment = experiments[claim.experiment]
    variables = {
        name: variable.dims
        for name, variable in experiment.cube_variables().items()
        if size_axis(variable.dims) and "flag_meanings" not in variable.attrs
    }
    if claim.quantity not in variables:
        remedy = suggest(claim.quantity, variables)
        yield f"quantity: {claim.experiment} has no {brief(claim.quantity)} to read along n; {remedy}"
        return
    dims, held = variables[claim.quantity], experiment.cube_labels()
    labels = {dim: held[dim] for dim in dims if dim not in ("replicate", size_axis(dims))}
    for dim, values in claim.where.items():
        if dim not in labels:
            remedy = suggest(dim, labels) if labels else "leave `where` out"
            yield f"where.{dim}: {claim.quantity} has no such dimension to choose from; {remedy}"
        elif missing := [value for value in values if not matching(labels[dim], value)]:
            listed = ", ".join(map(str, labels[dim][:_MOST_LISTED]))
            yield f"where.{dim}: {claim.experiment} has {listed}, and not {brief(missing[0])}"
    if claim.formula:
        known = {name for dim in labels for label in labels[dim] for name in numbers_of({}, {dim: label})}
        for variant in variants_of(experiment):
            known |= numbers_of(variant.experiment.model_dump(mode="json"), {}).keys()
        for name in sorted(claim.formula.names - known):
            yield f"predicted: {name!r} is no number of these cases; {suggest(name, known)}"


def check_claims(
    claims: Mapping[str, Conjecture], experiments: Mapping[str, Experiment | Sweep]
) -> Iterator[str]:
    """What is wrong with them, a line each."""
    built_in = {claim.id for claim in CLAIMS}
    for name, claim in claims.items():
        if name.casefold() in built_in:
            yield f"claims.{name}: a built-in claim has this name; choose another"
        yield from (f"claims.{name}.{problem}" for problem in _problems(claim, experiments))


def stored_claims(config: Mapping[str, Any]) -> list[Claim]:
    """The user's claims in a resolved config. Its experiments may be of an earlier version, so are not parsed."""
    return [
        validate(Conjecture, claim, f"claims.{name}").as_claim(
            name, config["experiments"][claim["experiment"]]["measure"]
        )
        for name, claim in config.get("claims", {}).items()
    ]
