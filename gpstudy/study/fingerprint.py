"""Hashes of code that follow what it computes, and not how it is worded."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gpstudy.study.store.integrity import digest, files_under, sha256

PACKAGE = Path(__file__).resolve().parent.parent
NUMERICAL = ("status.py", "numerics", "model", "engines", "estimators", "measures")
LIBRARIES = (
    "gpstudy",
    "numpy",
    "scipy",
    "numba",
    "python-flint",
    "xarray",
    "zarr",
    "distributed",
    "snakemake",
)
# The methods of a measure that plan or describe its work, and compute none of its cells.
_PLANNING = {
    "cube_variables",
    "cube_labels",
    "cost",
    "block",
    "facts",
    "replay",
    "parts",
    "own_points",
    "is_optional",
}
# With any of these, a user's function could depend on code or text that it does not name.
_FINDS_FUNCTIONS = {"globals", "locals", "vars", "eval", "exec", "modules", "__globals__", "f_globals"}
_READS_TEXT = {"inspect", "__doc__"}


def text_fingerprint(*parts: str) -> str:
    """Of every byte of the named files and folders of the package, for the stages that are quick to repeat."""
    files = [file for part in parts for file in files_under(PACKAGE / part)]
    return digest({str(f.relative_to(PACKAGE)): sha256(f) for f in files if f.suffix in (".py", ".html")})


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_text(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left)
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _syntax(node: Any) -> Any:
    """A syntax tree as JSON, without docstrings. Empty fields are left out, since Python's versions add some."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: _syntax(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
    return [type(node).__name__, {name: value for name, value in fields.items() if value}]


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


class _WithoutMessages(ast.NodeTransformer):
    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = [argument for argument in node.exc.args if not _is_text(argument)]
        return node


class _NumbersOnly(_WithoutMessages):
    """Takes from one of the package's modules whatever only describes, or plans."""

    def __init__(self, is_measure: bool) -> None:
        self.is_measure = is_measure

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if getattr(node.test, "id", "") == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        if node.name.endswith("Error"):
            node.body = []  # which only words its message
        if self.is_measure:
            node.body = [item for item in node.body if getattr(item, "name", "") not in _PLANNING]
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", "")
        if name == "Field":
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "description"]
        elif name == "Variable":
            del node.args[1:2]  # its meaning
        return self.generic_visit(node)


@cache
def _sources() -> dict[str, str]:
    """The numerical modules by name, all read at once, and so as this process imported them."""
    files = [file for part in NUMERICAL for file in files_under(PACKAGE / part) if file.suffix == ".py"]
    return {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file.read_text("utf-8")
        for file in files
        if not file.name.startswith(".")
    }


@cache
def sources_fingerprint() -> str:
    """Where this is the same, so is every measure's fingerprint, which takes far longer to find."""
    return digest(_sources())


def _imported(node: ast.Import | ast.ImportFrom, module: str) -> Iterator[str]:
    """Every name that the statement could mean as a module."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif node.names:
        base = ".".join(filter(None, [module.rsplit(".", node.level)[0] if node.level else "", node.module]))
        yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


@cache
def _module(name: str) -> tuple[str, set[str]]:
    """The hash of a module's computing code, and the modules on which that code draws."""
    tree = ast.parse(_sources()[name])
    written = _names(tree)
    tree = _NumbersOnly(name.startswith("gpstudy.measures.")).visit(tree)
    unneeded = written - _names(tree)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in imports:
        node.names = [alias for alias in node.names if (alias.asname or alias.name) not in unneeded]
    tree.body = [node for node in tree.body if getattr(node, "names", True)]
    drawn_on = {other for node in imports for other in _imported(node, name)}
    if not name.startswith("gpstudy.measures."):  # whose __init__ only lists the measures
        drawn_on.add(f"{name.rpartition('.')[0]}.__init__")
    return digest(_syntax(tree)), drawn_on & _sources().keys()


@cache
def measure_fingerprint(measure: type) -> str:
    """Of the computing code of the measure's module, and of all that it imports."""
    hashes: dict[str, str] = {}
    waiting = {base.__module__ for base in measure.__mro__} & _sources().keys()
    while waiting:
        name = waiting.pop()
        hashes[name], drawn_on = _module(name)
        waiting |= drawn_on - hashes.keys()
    return digest([measure.__name__, hashes])


def _words(node: ast.AST) -> set[str]:
    """Names, attributes and strings: anything by which code could refer to a function."""
    fields = (
        getattr(item, field, None) for item in ast.walk(node) for field in ("id", "attr", "value", "name")
    )
    return {field for field in fields if isinstance(field, str)}


def _only_defines(node: ast.stmt) -> bool:
    calls_nothing = isinstance(node, ast.FunctionDef) and not node.decorator_list
    return calls_nothing and not any(isinstance(item, ast.Call) for item in ast.walk(node.args))  # type: ignore[attr-defined]


@cache
def function_fingerprint(source: str, name: str) -> str:
    """Of a user's file, less its wording and the functions that the named one cannot reach."""
    tree = ast.parse(source)
    written = _words(tree)
    if written & _READS_TEXT:
        return digest([name, source])
    body, reached = _WithoutMessages().visit(tree).body, written if written & _FINDS_FUNCTIONS else set()
    reached.add(name)
    while True:
        kept = [node for node in body if not _only_defines(node) or node.name in reached]
        if (words := set().union(*map(_words, kept))) <= reached:
            return digest([name, _syntax(kept)])
        reached |= words


def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}
