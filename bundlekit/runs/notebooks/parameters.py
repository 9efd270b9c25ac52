"""A notebook's parameters: which it declares, and the values that papermill may write into it."""

import ast
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Final

from pydantic import TypeAdapter

from bundlekit.errors import UsageError, closest
from bundlekit.values.days import as_day, relative_range

_INJECTED: Final = "# Parameters\n"
"""How the cell that papermill adds begins."""


@dataclass(frozen=True)
class Declared:
    kind: str | None = None
    """The type that the annotation or the default shows."""
    default: Any = None
    """None if the default is an expression and no literal."""


def declared_in(source: str) -> dict[str, Declared]:
    """Return the names that a cell assigns."""
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        statements = ast.parse(TransformerManager().transform_cell(source)).body
    except SyntaxError as error:
        raise UsageError(f"The parameters cell is not valid Python: {error.msg}, in line {error.lineno}.") from None
    declared: dict[str, Declared] = {}
    for statement in statements:
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            declared[statement.target.id] = Declared(_annotated(statement.annotation), _literal(statement.value))
        elif isinstance(statement, ast.Assign):
            names = (node.id for target in statement.targets for node in ast.walk(target) if isinstance(node, ast.Name))
            default = _literal(statement.value) if isinstance(statement.targets[0], ast.Name) else None
            declared |= dict.fromkeys(names, Declared(_inferred(default), default))
    return declared


def check_names(notebook: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            advice = f"It takes {', '.join(known)}." if known else "It declares none in a cell tagged `parameters`."
            raise UsageError(f"The notebook {notebook} has no parameter {name!r}.{closest(name, known)} {advice}")


def check_injected(notebook: str, cells: list[str]) -> None:
    """Refuse a misspelled parameter of plain papermill, which only warns. `cells` are those that have run."""
    for at, source in enumerate(cells):
        if source.startswith(_INJECTED) and at > 1:
            given = [name for name in declared_in(source) if not name.startswith("PAPERMILL_")]
            check_names(notebook, given, declared_in(cells[at - 1]))


def typed(name: str, value: object, kind: str | None, today: date) -> Any:
    """Give a value the type that the notebook declares, as plain data that can't be taken for code."""
    if value is not None and kind == "date":
        return day_of(value, name, today).isoformat()
    plain = _plain(name, value)
    if plain is None or kind is None or kind not in _KINDS:
        return plain
    convert, expected = _KINDS[kind]
    try:
        return convert(plain)
    except ValueError:
        raise UsageError(f"The parameter {name} is {plain!r}, but must be {expected}.") from None


def day_of(value: Any, name: str, today: date) -> date:
    """Read a day such as 20260301 or "yesterday". Of a relative range, start takes the first day and end the last."""
    if isinstance(value, str):
        with suppress(UsageError):
            first, last = relative_range(value, today)
            if first == last or name in ("start", "end"):
                return last if name == "end" else first
    return as_day(value, name)


def _as_list(value: Any) -> list[Any]:
    """On a command line, a list is JSON or has commas between its items."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if value.lstrip().startswith("["):
        return list(json.loads(value))
    return [item.strip() for item in value.split(",") if item.strip()]


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError
    return str(value)


def _as_dict(value: Any) -> dict[str, Any]:
    return TypeAdapter(dict[str, Any]).validate_python(json.loads(value) if isinstance(value, str) else value)


def _as_number(value: Any) -> float:
    number: float = TypeAdapter(int | float).validate_python(value)
    if isinstance(value, bool) or not math.isfinite(number):
        raise ValueError
    return number


_KINDS: Final[Mapping[str, tuple[Callable[[Any], Any], str]]] = {
    "bool": (TypeAdapter(bool).validate_python, "true or false"),
    "int": (lambda value: TypeAdapter(int).validate_python(_as_number(value)), "a whole number"),
    "float": (lambda value: float(_as_number(value)), "a number"),
    "number": (_as_number, "a number"),
    "str": (_as_text, "text"),
    "list": (_as_list, "a list, such as a,b or [1, 2]"),
    "dict": (_as_dict, 'keys with values, such as {"a": 1}'),
}


def _annotated(annotation: ast.expr) -> str | None:
    words = set(re.findall(r"\w+", re.sub(r"(?i)(list|dict)\[.*\]", r"\1", ast.unparse(annotation)).lower()))
    kinds = words & {*_KINDS, "date"}
    return kinds.pop() if len(kinds) == 1 else None


def _literal(default: ast.expr | None) -> Any:
    try:
        return default and ast.literal_eval(default)
    except (ValueError, TypeError):
        return None


def _inferred(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return "date"
    # A default of 0 doesn't say that 0.5 is wrong.
    return {int: "number", tuple: "list"}.get(type(value), type(value).__name__)


def _plain(name: str, value: object) -> Any:
    """Papermill escapes text, but writes any other object into the notebook as it prints."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | Decimal):
        return f"{value}"
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(name, item) for key, item in value.items()}
    raise UsageError(
        f"The parameter {name} is a {type(value).__name__}. Give text, a number, a date, a list or a dict."
    )
