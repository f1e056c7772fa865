"""Arithmetic in a config, such as nu0 + d/2. It is parsed and walked, and never run as code."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

LONGEST = 200  # characters
CONSTANTS = {"pi": math.pi, "inf": math.inf}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OF_ONE: dict[str, Callable[..., float]] = {
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "floor": math.floor,
    "ceil": math.ceil,
}
_OF_SEVERAL: dict[str, Callable[..., float]] = {"min": min, "max": max}
_ALLOWED = f"use numbers, names, + - * / ^, brackets, and {', '.join(_OF_ONE | _OF_SEVERAL)}"


def _operation(node: ast.expr) -> tuple[Callable[..., float], list[ast.expr]]:
    """What a node that is neither a number nor a name does, and to what."""
    match node:
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), [only], []) if name in _OF_ONE:
            return _OF_ONE[name], [only]
        case ast.Call(ast.Name(name), [_, _, *_] as several, []) if name in _OF_SEVERAL:
            return _OF_SEVERAL[name], list(several)
    raise ValueError(f"{ast.unparse(node)!r} is not arithmetic; {_ALLOWED}")


def _is_number(node: Any) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _names(node: ast.expr) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    return set() if _is_number(node) else set().union(*map(_names, _operation(node)[1]))


def _value(node: Any, values: Mapping[str, float]) -> float:
    if isinstance(node, ast.Name):
        return values[node.id]
    if _is_number(node):
        return float(node.value)
    function, operands = _operation(node)
    return float(function(*(_value(operand, values) for operand in operands)))


@dataclass(frozen=True)
class Formula:
    tree: ast.expr
    names: frozenset[str]  # those that need a value

    @classmethod
    def parse(cls, text: str) -> Formula:
        if len(text) > LONGEST:
            raise ValueError(f"a formula can have at most {LONGEST} characters")
        try:
            tree = ast.parse(text.strip().replace("^", "**").replace("−", "-"), mode="eval").body
        except SyntaxError:
            raise ValueError(f"{text!r} is not a formula; {_ALLOWED}, and write 2*d for 2d") from None
        return cls(tree, frozenset(_names(tree) - CONSTANTS.keys()))

    def at(self, values: Mapping[str, float]) -> float:
        """NaN where it is undefined: after a division by zero, say, or for want of a value."""
        try:
            return _value(self.tree, CONSTANTS | dict(values))
        except (ArithmeticError, ValueError, KeyError):
            return math.nan

    def __str__(self) -> str:
        return ast.unparse(self.tree).replace(" ** ", "^").replace(" / ", "/")
