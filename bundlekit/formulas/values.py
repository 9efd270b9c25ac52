"""The typed values that the compiler passes between functions, and the scope of one formula."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Final, Literal, Protocol

import polars as pl

from bundlekit.formulas.program import Program, RowCheck
from bundlekit.values.date_columns import DateSpelling
from bundlekit.values.frames import CLOCK

Kind = Literal["null", "boolean", "integer", "decimal", "text", "date", "time", "timestamp", "json"]

SCALE: Final = 18
"""Places of the inner numbers: the product of two amounts or rates of nine places each is exact."""

NUMBER: Final = pl.Decimal(38, SCALE)

KINDS: Final[dict[Kind, pl.DataType]] = {
    "null": pl.String(),
    "boolean": pl.Boolean(),
    "integer": pl.Int64(),
    "decimal": NUMBER,
    "text": pl.String(),
    "date": pl.Date(),
    "time": pl.Time(),
    "timestamp": CLOCK,
    "json": pl.String(),
}


class Spelling(Protocol):
    """How one column writes its values. Each method takes a column, and gives NULL where it has no such value."""

    @property
    def holds(self) -> str:
        """What the column's cells look like: number, date, timestamp, text or empty."""

    def number(self, text: pl.Expr, scale: int) -> pl.Expr: ...
    def integer(self, text: pl.Expr) -> pl.Expr: ...
    def date(self, text: pl.Expr) -> pl.Expr: ...
    def dates(self) -> DateSpelling: ...


@dataclass(frozen=True, eq=False)
class Value:
    """A column or literal of one kind, with what the compiler knows about it."""

    kind: Kind
    expr: pl.Expr
    """For a timestamp, its wall time."""
    constant: str | int | Decimal | None = None
    spelling: Spelling | None = None
    """Set for a cell's text as the file has it. Other text is read as plain numbers and unambiguous dates."""
    convert_branches: "Callable[[Conversion], Value] | None" = None
    """Set for an IF or CASE among texts. Converts each branch by its own column's spelling, and then chooses."""
    places: int | None = None
    """How many decimals a number shows as text. None: as many as it needs."""
    quotient: "tuple[Value, Value] | None" = None
    unscaled: bool = False
    """Whether this is still in a column's own unit, which may be euros or cents."""
    offset: pl.Expr | None = None
    """A timestamp's offset from UTC. Where it is None or NULL, the datastream's zone applies."""
    date_only: pl.Expr | None = None
    """True in the rows whose timestamp was computed from text without a time. They show as a date."""
    members: tuple[tuple["Value", pl.Expr], ...] | None = None
    """The keys and JSON texts of an object that the formula builds. A NULL in either leaves the pair out."""
    elements: tuple["Value", ...] | None = None
    """The elements of an array that the formula builds."""
    is_json: bool = False
    """Whether this text is known to be valid JSON."""


NULL: Final = Value("null", pl.lit(None, pl.String))

Conversion = Callable[["Scope", Value], Value]


class CompileError(Exception):
    """A part of a formula can't work. The compiler turns this into a FormulaError with the position."""


@dataclass
class Scope:
    """Collects the steps and row checks of one formula."""

    program: Program
    zone: str
    blank: Callable[[pl.Expr], pl.Expr] | None = None
    """Tells which texts are NULL, and no error, as a number or date."""
    faults: list[RowCheck] = field(default_factory=list)
    guard: str | None = None

    def stage(self, expr: pl.Expr) -> pl.Expr:
        """Return `expr` as a column, which is cheap to use many times."""
        return pl.col(self.program.name(expr))

    def checked(
        self, result: pl.Expr, message: str, *inputs: pl.Expr, ignored: Callable[[pl.Expr], pl.Expr] | None = None
    ) -> pl.Expr:
        """Stage `result`, and fail the rows where it is NULL though no input is."""
        name = self.program.name(result)
        self.faults.append(RowCheck(name, tuple(map(self.program.name, inputs)), message, self.guard, ignored))
        return pl.col(name)

    def refuse(self, rows: pl.Expr, message: str, shown: pl.Expr) -> None:
        """Fail the rows where a condition holds."""
        self.checked(pl.when(~rows.fill_null(False)).then(True), message, shown)

    @contextmanager
    def only(self, rows: pl.Expr) -> Iterator[None]:
        """Apply the row checks made inside the block only to the rows where a condition holds."""
        outer = self.guard
        self.guard = self.program.name(rows.fill_null(False) & pl.col(outer) if outer else rows.fill_null(False))
        try:
            yield
        finally:
            self.guard = outer
