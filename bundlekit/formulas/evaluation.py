"""One formula on one row."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Final

import polars as pl

from bundlekit.errors import FormulaError, MappingError, UsageError, closest
from bundlekit.formulas import conversions as to
from bundlekit.formulas.compiler import compile_formula
from bundlekit.formulas.program import INDEX, Program
from bundlekit.formulas.values import Kind, Scope, Value
from bundlekit.values.frames import cell
from bundlekit.values.json_text import json_text

_FROM_TEXT: Final[dict[Kind, Callable[[str], Any]]] = {
    "decimal": Decimal,
    "timestamp": lambda text: datetime.fromisoformat(text) if " " in text else date.fromisoformat(text),
    # int() refuses text of thousands of digits, but no Decimal.
    "json": lambda text: json.loads(text, parse_float=Decimal, parse_int=lambda digits: int(Decimal(digits))),
}


@dataclass(frozen=True)
class _Row:
    names: list[str]
    width: int

    def named(self, name: str) -> Value:
        folded = [known.strip().casefold() for known in self.names]
        if name.strip().casefold() not in folded:
            hint = closest(name, self.names) if self.names else " Give the row as a dict, or write __column1__."
            raise MappingError(f"The row has no column {name!r}.{hint}", column=name)
        return self.numbered(folded.index(name.strip().casefold()) + 1)

    def numbered(self, number: int) -> Value:
        if number > self.width:
            raise MappingError(f"The row has no column {number}: it has {self.width}.")
        return Value("text", pl.col(cell(number - 1)))


def evaluate(formula: str, row: Sequence[object] | Mapping[str, object] = ()) -> Any:
    """Return what a formula gives for one row: a list of cells, or a dict of them by column name.

    Cells are text as in a file, with plain numbers and ISO dates. A timestamp comes back without a zone, as its clock
    shows it. What would be a row error in a datastream raises FormulaError.
    """
    if not isinstance(formula, str) or isinstance(row, str | bytes) or not isinstance(row, Sequence | Mapping):
        raise UsageError("Give a formula and a list or dict of cells, as in evaluate('UPPER(__column1__)', ['abc']).")
    names, cells = (list(map(str, row)), list(row.values())) if isinstance(row, Mapping) else ([], list(row))
    scope = Scope(Program(), "UTC")
    value = compile_formula(formula, scope, _Row(names, len(cells)))
    # The text of a number has the places that it is to show, and that of a timestamp no time if it is just a date.
    name = scope.program.name(to.text(scope, value).expr if value.kind in ("decimal", "timestamp") else value.expr)
    frame = pl.DataFrame([pl.Series(INDEX, [0]), *(_cell(position, each) for position, each in enumerate(cells))])
    columns = scope.program.plan([name, *(each for fault in scope.faults for each in fault.columns)]).run(frame)
    if (failures := columns.failures(scope.faults)) is not None:
        shown, message = failures.select("value", "message").row(0)
        raise FormulaError(f"{message}: {shown[:200]!r}.", value=shown)
    result = columns[name].item()
    return _FROM_TEXT[value.kind](result) if result is not None and value.kind in _FROM_TEXT else result


def _cell(position: int, given: object) -> pl.Series:
    text = json_text(given) if isinstance(given, dict | list) else "" if given is None else str(given)
    return pl.Series(cell(position), [text.encode(errors="replace").decode() or None], dtype=pl.String)
