"""Claims, what is measured for them, and the one rule that turns a measurement into a verdict."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import scipy

if TYPE_CHECKING:
    import xarray as xr

Relation = Literal["=", ">=", "<="]
Outcome = Literal["consistent", "contradicted", "inconclusive", "not_applicable", "measured"]

FAMILY_WISE_ERROR = 0.01
UNPREDICTED = math.nan  # the prediction of a finding that only measures
_IN_MEMORY = 2**26  # bytes; a larger group is read slice by slice
_MESH_RATIO_WOBBLE = 3.0  # the factor by which a quasi-uniform design's may vary from size to size
_CAUTION = 2.0  # systematic errors are estimates, not bounds, so a contradiction must survive their doubling
_SYMBOLS = {"nu": "ν", "model": "ν"}


def as_number(label: Any) -> float | None:
    """Some labels are numbers held as text, since a name can stand beside them."""
    try:
        return float(label)
    except (TypeError, ValueError):
        return None


def label_text(labels: Mapping[str, Any]) -> str:
    """Such as "ν = 1.5, design = halton"."""
    shown = {dim: label if as_number(label) is None else f"{float(label):g}" for dim, label in labels.items()}
    return ", ".join(f"{_SYMBOLS.get(dim, dim)} = {label}" for dim, label in shown.items())


def split_sweep(group: xr.Dataset) -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
    """Each variant's labels, and the group that it would have as an experiment of its own.

    A plain experiment is its only variant.
    """
    if "variants" not in group.attrs:
        yield {}, group
        return
    attributes = {key: value for key, value in group.attrs.items() if key != "variants"}
    for variant in json.loads(group.attrs["variants"]):
        own = group[variant["variables"]].sel(variant["labels"], drop=True).sel(variant["only"])
        own = own.assign_coords({dim: group[dim] for dim in ("nu0", "d", "replicate")})
        own.attrs = attributes | {key: json.dumps(variant[key]) for key in ("settings", "facts")}
        yield variant["labels"], own


@dataclass(frozen=True)
class Results:
    """One experiment's group of the cube, or one variant's part of it."""

    name: str
    data: xr.Dataset
    measure: str
    settings: Mapping[str, Any]
    facts: Mapping[str, Any]
    labels: Mapping[str, Any] = field(default_factory=dict)  # of a variant

    @classmethod
    def of(cls, name: str, data: xr.Dataset) -> Results:
        data = data.compute() if data.nbytes < _IN_MEMORY else data
        return cls(
            name,
            data,
            data.attrs["measure"],
            json.loads(data.attrs["settings"]),
            json.loads(data.attrs["facts"]),
        )

    def variants(self) -> list[Results]:
        """What claims are judged on: each has plain settings, and none of a sweep's dimensions."""
        return [replace(Results.of(self.name, own), labels=labels) for labels, own in split_sweep(self.data)]

    @property
    def lengthscale(self) -> float:
        """The model's."""
        return float(self.settings["kernel"]["lengthscale"])

    @property
    def noise(self) -> float:
        """The standard deviation of the errors in the data."""
        return float((self.settings.get("truth") or {}).get("noise", 0))

    def beyond_theory(self, nu0: float | None) -> str:
        """The unmet hypothesis, if the data are not of the sort that all the sources' results assume."""
        if self.noise:
            return "the data are noisy"
        if self.facts.get("kind", "") is None:
            return "the truth declares no kind"
        return "the results assume ν₀ > 0" if nu0 is not None and nu0 <= 0 else ""

    def unevenness(self, d: int) -> str:
        """The unmet hypothesis, if the design is not quasi-uniform. A user's word for that is checked."""
        if not self.facts["quasi_uniform"][str(d)]:
            return "the design is not quasi-uniform"
        if isinstance(self.settings["design"], str) or "mesh_ratio" not in self.data:
            return ""
        ratios = self.data["mesh_ratio"].sel(d=d).dropna("n")
        ratios = ratios[len(ratios) // 3 :]
        growth, refinement = float(ratios[-1] / ratios[0]), float(ratios["n"][-1] / ratios["n"][0]) ** (1 / d)
        if growth > max(_MESH_RATIO_WOBBLE, refinement**0.5):
            return f"the mesh ratio grows to {float(ratios[-1]):.3g}, so the design is not quasi-uniform in the cube"
        return ""


@dataclass(frozen=True)
class Measurement:
    """Made without sight of the prediction."""

    estimate: float
    below: float = 0.0  # how far systematic errors (drift with n, the engine) may put the truth below it
    above: float = 0.0
    standard_error: float = 0.0  # Monte Carlo
    freedom: float = math.inf  # the degrees of freedom of the standard error

    def interval(self, error_rate: float = 0.05, caution: float = 1.0) -> tuple[float, float]:
        spread = (
            self.standard_error
            and -float(scipy.special.stdtrit(self.freedom, error_rate / 2)) * self.standard_error
        )
        return self.estimate - caution * self.below - spread, self.estimate + caution * self.above + spread


@dataclass(frozen=True)
class Finding:
    """A measurement beside a prediction, for one case of one experiment."""

    relation: Relation
    predicted: float
    resolution: float  # δ, fixed beforehand
    measurement: Measurement | None
    d: int | None = None
    nu0: float | None = None
    estimator: str | None = None
    case: str = ""  # what else tells this finding from the experiment's others, such as "ν = 1.5"
    unmet: str = ""  # a hypothesis that fails, which makes the claim not applicable
    doubt: str = ""  # why the measurement cannot decide, which makes it inconclusive
    remedy: str = "raise max_n"  # what would settle an interval that is too wide
    note: str = ""
    can_contradict: bool = True
    must_miss_by: float = (
        0.0  # to contradict. For a function it is δ: no finite n excludes a slightly rougher part.
    )
    details: Mapping[str, Any] = field(default_factory=dict)  # further fields for verdicts.json


@dataclass(frozen=True)
class Plot:
    """A claim's figure. The report draws it, and lists the kinds in `gpstudy.report.figures.KINDS`."""

    kind: str  # "rate" draws each verdict's curve on logarithmic axes, beside the predicted slope
    axis: str  # the label of the vertical axis
    caption: str


@dataclass(frozen=True)
class Claim:
    """A new claim is one of these. `findings` yields nothing for an experiment that does not bear on it."""

    id: str  # names the claim in verdicts.json and docs/claims.md
    source: str  # where the paper or the slides state it
    statement: str  # text, with formulas as $LaTeX$
    quantity: str  # what the numbers of its verdicts are, also as text with $LaTeX$
    findings: Callable[[Results], Iterable[Finding]]
    plot: Plot
    # A theorem is proved, and an identity checks the implementation: contradicting either fails the run.
    # A question is a built-in open one, and a conjecture comes from a user's config: neither fails a run.
    role: Literal["theorem", "identity", "question", "conjecture"] = "theorem"
    assumes_theory: bool = True  # whether it needs noiseless data, from a truth of a declared kind with ν₀ > 0


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    experiment: str
    finding: Finding
    interval: tuple[float, float] | None
    outcome: Outcome
    reason: str

    @property
    def fails_run(self) -> bool:
        return self.outcome == "contradicted" and self.claim.role in ("theorem", "identity")

    def as_json(self) -> dict[str, Any]:
        f = self.finding
        fields = {
            "claim": self.claim.id,
            "role": self.claim.role,
            "experiment": self.experiment,
            "estimator": f.estimator,
            "d": f.d,
            "nu0": f.nu0,
            "case": f.case or None,
            "relation": None if math.isnan(f.predicted) else f.relation,
            "predicted": f.predicted,
            "estimate": f.measurement.estimate if f.measurement else None,
            "interval": self.interval,
            "resolution": f.resolution,
            "verdict": self.outcome,
            "reason": self.reason,
        }
        return {key: _strict(value) for key, value in (fields | dict(f.details)).items()}


def _strict(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _reach(interval: tuple[float, float], finding: Finding) -> tuple[float, float]:
    """How far the nearest and the farthest end of an interval lie on the forbidden side."""
    low, high = (0.0 if end == finding.predicted else end - finding.predicted for end in interval)
    sides = {">=": [(-high, -low)], "<=": [(low, high)], "=": [(-high, -low), (low, high)]}[finding.relation]
    return max(near for near, _ in sides), max(far for _, far in sides)


def decide(claim: Claim, experiment: str, finding: Finding, comparisons: int = 1) -> Verdict:
    """The Monte Carlo part of the interval shares the family-wise error among a run's `comparisons`."""
    rate, measured = FAMILY_WISE_ERROR / comparisons, finding.measurement
    interval = (
        measured.interval(rate) if measured and not any(map(math.isnan, measured.interval(rate))) else None
    )

    def verdict(outcome: Outcome, reason: str) -> Verdict:
        return Verdict(
            claim, experiment, finding, interval, outcome, "; ".join(filter(None, [reason, finding.note]))
        )

    if finding.unmet:
        return verdict("not_applicable", finding.unmet)
    if finding.doubt or measured is None or interval is None:
        return verdict("inconclusive", finding.doubt or f"nothing could be measured: {finding.remedy}")
    if math.isnan(finding.predicted):
        return verdict("measured", "nothing was predicted")
    nearest, farthest = _reach(interval, finding)
    if (
        finding.can_contradict
        and _reach(measured.interval(rate, _CAUTION), finding)[0] > finding.must_miss_by
    ):
        return verdict("contradicted", f"the whole interval lies {nearest:.3g} or more on the forbidden side")
    if nearest > 0:
        return verdict(
            "inconclusive",
            f"the interval misses by {nearest:.2g}, which does not settle it: {finding.remedy}",
        )
    if farthest > finding.resolution:
        reason = (
            f"the interval reaches {farthest:.2g} into the forbidden side, beyond δ = {finding.resolution:g}"
        )
        return verdict("inconclusive", f"{reason}: {finding.remedy}")
    return verdict("consistent", f"consistent with the prediction to within δ = {finding.resolution:g}")
