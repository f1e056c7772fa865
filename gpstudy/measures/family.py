"""The kernel of an experiment's model: the Matérn kernel, another built-in one, or a user's."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from gpstudy.measures.base import NO_NU0
from gpstudy.measures.sampled import Designed, shape_of
from gpstudy.model import wendland
from gpstudy.model.extensions import LoadedKernel, UserKernel
from gpstudy.model.kernels import Cauchy, Gaussian, Hardy, IntegratedBrownian, Kernel
from gpstudy.model.matern import Matern


@dataclass(frozen=True)
class KernelFamily:
    build: Callable[[float, float, int], Kernel]  # from ν, λ and the number of coordinates
    parameters: tuple[str, ...] = ()  # those of which it takes notice
    sobolev: bool = False  # whether its RKHS is H^(ν+d/2)
    radial: bool = True  # the others are kernels on an interval
    largest_nu: float = math.inf


_BOTH = "nu", "lengthscale"
KERNEL_FAMILIES = {
    "matern": KernelFamily(lambda nu, length, d: Matern(nu, length), _BOTH, sobolev=True),
    "wendland": KernelFamily(wendland.Wendland, _BOTH, sobolev=True, largest_nu=wendland.LARGEST_NU),
    "gaussian": KernelFamily(lambda nu, length, d: Gaussian(length), ("lengthscale",)),
    "cauchy": KernelFamily(lambda nu, length, d: Cauchy(length), ("lengthscale",)),
    "brownian": KernelFamily(lambda nu, length, d: IntegratedBrownian(), radial=False),
    "hardy": KernelFamily(lambda nu, length, d: Hardy(), radial=False),
}

AnyFamily = Annotated[
    Annotated[Literal["matern", "wendland", "gaussian", "cauchy", "brownian", "hardy"], Tag("single")]
    | Annotated[UserKernel, Tag("mapping")],
    Discriminator(shape_of),
    BeforeValidator(lambda value: "matern" if value is None else value),
]

# The key `nu`. A kernel without a smoothness needs none, and has one label on that axis.
MODEL_NU: Any = Field(default=NO_NU0, description="ν, the smoothness of the model, if its kernel has one.")


class Modelled(Designed):
    """An experiment whose model can have any kernel."""

    family: AnyFamily = Field(
        default="matern",
        description="The model's kernel: matern, wendland, gaussian, cauchy, brownian, hardy, or your own.",
    )

    @property
    def kernel_family(self) -> KernelFamily:
        if isinstance(own := self.family, str):
            return KERNEL_FAMILIES[own]
        return KernelFamily(lambda nu, length, d: LoadedKernel(own, nu, length), _BOTH, own.sobolev)

    @property
    def is_stationary(self) -> bool:
        return self.kernel_family.radial

    def varied_parameters(self) -> tuple[str, ...]:
        """Those of the kernel that the experiment estimates or runs through."""
        return ()

    def fixed_smoothnesses(self) -> list[float]:
        given = getattr(self, "nu", None)
        return [nu for nu in (given if isinstance(given, tuple) else [given]) if isinstance(nu, float)]

    def largest_smoothness(self) -> float:
        return max(self.fixed_smoothnesses(), default=0.0)

    @model_validator(mode="after")
    def _family_suits(self) -> Self:
        family = self.kernel_family
        for parameter in self.varied_parameters():
            if parameter not in family.parameters:
                raise ValueError(
                    f"the {self.family} kernel has no {parameter} to vary; choose another family"
                )
        needs_nu = "nu" in family.parameters and "nu" not in self.varied_parameters()
        if needs_nu and ("nu" not in self.model_fields_set or not self.fixed_smoothnesses()):
            raise ValueError("nu is required; give the smoothness of the model, such as nu: 1.5")
        if self.largest_smoothness() > family.largest_nu:
            raise ValueError(
                f"the {self.family} kernel takes ν up to {family.largest_nu:g}; lower nu or bounds"
            )
        if not family.radial and any(self.region(d).embedded_dimension > 1 for d in self.d):
            raise ValueError(f"the {self.family} kernel is one on an interval; use d: 1 and domain: cube")
        return self

    def kernel_at(self, d: int, nu: float, lengthscale: float | None = None) -> Kernel:
        """By default at the experiment's λ."""
        coordinates = self.region(d).embedded_dimension
        return self.kernel_family.build(nu, lengthscale or self.kernel.lengthscale, coordinates)

    def facts(self) -> dict[str, Any]:
        name = self.family if isinstance(self.family, str) else "python"
        return super().facts() | {"family": name, "sobolev_kernel": self.kernel_family.sobolev}
