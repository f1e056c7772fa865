"""How deep an experiment on a function goes: the settings of its deep levels."""

from __future__ import annotations

import math
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from gpstudy.measures.base import Dimension
from gpstudy.measures.sampled import Sampled, shape_of

LARGEST_DIMENSION = 4
_DEFAULT_DIGITS, _MOST_DIGITS = 100, 200  # of n

Level = Annotated[int, Field(ge=0)]
Levels = Annotated[
    Annotated[Level, Tag("single")] | Annotated[dict[Dimension, Level], Tag("mapping")],
    Discriminator(shape_of),
]


def _first_level_with(digits: int, d: int) -> int:
    return math.ceil(digits * math.log2(10) / d)


class WithDeepLevels(Sampled):
    """An experiment that follows a function on the dyadic design far beyond `max_n`."""

    max_level: Levels | None = Field(
        default=None,
        description="The last deep level, with n = (2^level − 1)^d on the cube: one number, or one for each d. "
        "0 turns them off. Default, for a function on the dyadic design in d ≤ 3: the first level "
        "with n ≥ 1e100.",
    )
    deep_replicates: int = Field(default=16, ge=1, description="How many of the replicates get deep levels.")

    @model_validator(mode="after")
    def _levels_can_be_reached(self) -> Self:
        for d in self.d:
            if not (level := self._requested_level(d)):
                continue
            if obstacle := self.obstacle_to_depth(d):
                raise ValueError(f"max_level cannot be met: {obstacle}; set it to 0")
            if level > (most := _first_level_with(_MOST_DIGITS, d)):
                raise ValueError(
                    f"max_level can be at most {most} in d = {d}, where n reaches 1e{_MOST_DIGITS}"
                )
        return self

    def obstacle_to_depth(self, d: int) -> str:
        """Why there can be no deep levels in this dimension, if there cannot."""
        if self.truth.kind == "sample_path":
            return "deep levels need a function, not a sample path"
        if self.truth.noise:
            return "deep levels need values without noise"
        if self.domain not in ("cube", "ball", "l_shape"):
            return "deep levels need the cube, the ball or the L-shape"
        if getattr(self, "family", "matern") != "matern":
            return "deep levels need the Matérn kernel"
        if self.design != "dyadic":
            return "deep levels need the dyadic design"
        largest = LARGEST_DIMENSION - (self.domain != "cube")
        return f"deep levels on the {self.domain} need d ≤ {largest}" if d > largest else ""

    def _requested_level(self, d: int) -> int | None:
        return self.max_level.get(d) if isinstance(self.max_level, dict) else self.max_level

    def top_level(self, d: int) -> int:
        """The last level, or 0."""
        if (level := self._requested_level(d)) is not None:
            return level
        return (
            0
            if self.obstacle_to_depth(d) or d == LARGEST_DIMENSION
            else _first_level_with(_DEFAULT_DIGITS, d)
        )

    def deep_settings(self) -> dict[str, Any] | None:
        """The settings that every deep part takes over, or None if no dimension has deep levels."""
        if not (dimensions := tuple(d for d in self.d if self.top_level(d))):
            return None
        shared = "measure", "truth", "kernel", "domain", "nu0", "max_n"
        return {name: getattr(self, name) for name in shared} | {
            "d": dimensions,
            "replicates": min(self.replicates, self.deep_replicates),
            "max_level": {d: self.top_level(d) for d in dimensions},
            "by_default": tuple(d for d in dimensions if self._requested_level(d) is None),
        }

    def identity(self, d: int) -> dict[str, Any]:
        return {key: value for key, value in super().identity(d).items() if key not in _DEPTH_SETTINGS}


_DEPTH_SETTINGS = "max_level", "deep_replicates", "by_default"
