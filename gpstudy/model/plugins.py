"""Users' own code, carried as text so that it reaches every worker and enters every hash."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


class Plugin(BaseModel):
    """A function in a user's Python file. Nothing runs until `load` is called."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    python: str = Field(pattern=r"^.+\.py:\w+$", description="FILE.py:NAME, relative to the config file.")
    source: str = Field(
        default="", repr=False, description="The file's text; filled in when the config is read."
    )

    def load(self) -> Any:
        filename, _, name = self.python.rpartition(":")
        module = _execute(self.source, filename)
        if not hasattr(module, name):
            raise ValueError(f"{filename} defines no {name!r}")
        return partial(_call, getattr(module, name))


def _call(function: Callable[..., Any], *arguments: Any, **parameters: Any) -> Any:
    """What a mask hides becomes NaN, and is refused as such. NumPy's conversions would drop the mask."""
    result = function(*arguments, **parameters)
    if isinstance(result, np.ma.MaskedArray) and np.ma.is_masked(result):
        return np.where(result.mask, np.nan, result.data)
    return result


def module_name(source: str) -> str:
    return "gpstudy_plugin_" + hashlib.sha256(source.encode()).hexdigest()[:16]


@cache
def _execute(source: str, filename: str) -> ModuleType:
    module = ModuleType(module_name(source))
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses look their module up by name
    exec(compile(source, filename, "exec"), module.__dict__)
    return module
