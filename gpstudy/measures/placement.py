"""How a truth, which is a function on the unit cube, comes to lie on another domain."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpstudy.model.data import Function
from gpstudy.model.geometry import corners
from gpstudy.model.regions import Cube, Region, RoundSphere, Torus
from gpstudy.model.smooth_truths import Bump, Constant, Translates
from gpstudy.model.truths import SamplePath, SelfSimilar, Singular, UserTruth, Weierstrass
from gpstudy.numerics.arithmetic import Floats


def has_cut_off(truth: Any) -> bool:
    return isinstance(truth, SelfSimilar | Weierstrass | Bump)


def placed(truth: Any, region: Region, function: Function) -> Function:
    """A replicate of a built-in truth, as a function of the domain's own points."""
    return lambda x, arithmetic: function(region.to_truth(x, has_cut_off(truth)), arithmetic)


def _possible_centres(truth: Singular, d: int) -> Floats:
    """The singularity, or the corners of the box from which it is drawn."""
    return 0.35 + 0.3 * corners(d) if truth.centre == "random" else np.full((1, d), truth.centre)


def check_placement(truth: Any, region: Region) -> None:
    """Raise ValueError if the truth would not have its stated smoothness on the domain."""
    if isinstance(region, Cube) or isinstance(truth, SamplePath | UserTruth):
        return
    periodic = has_cut_off(truth) or (isinstance(truth, Constant) and not truth.tilt)
    if isinstance(region, Torus) and not periodic:
        raise ValueError(
            f"{truth.name} is not periodic, and would have a seam on the torus; "
            "use sample_path, self_similar, weierstrass, lacunary, bump or a periodic truth of your own"
        )
    if isinstance(region, RoundSphere) and isinstance(truth, Translates):
        raise ValueError(f"{truth.name} are not translates of a kernel on the sphere; use another truth")
    if isinstance(truth, Singular):
        centres = _possible_centres(truth, region.d)
        if len(region.from_truth(centres, has_cut_off(truth))) < len(centres):
            raise ValueError("the truth's centre can lie outside the domain; give a centre within it")


def kind_on(truth: Any, region: Region) -> Any:
    """A function counts as self-similar only where its support is known to lie inside the domain."""
    return "singular" if isinstance(truth, SelfSimilar) and not region.holds_cut_off else truth.kind
