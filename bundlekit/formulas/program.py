"""Formulas run as a list of small steps, each of which makes one named column.

A step refers to earlier ones by name. So an expression's size doesn't depend on how deep its formula is nested, equal
steps of different formulas run once, and steps that no result needs never run.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Final

import polars as pl

from bundlekit.output.display import without_trailing_zeros

INDEX: Final = "__index"
"""UInt32: a row's position in the frame that a program ran on."""

_CELLS_AT_ONCE: Final = 10_000_000


@dataclass(frozen=True)
class RowCheck:
    """A row fails if `result` is NULL though none of `inputs` is. The error shows the first input."""

    result: str
    inputs: tuple[str, ...]
    message: str
    guard: str | None = None
    """For a check inside an IF or CASE, the column that is true in the rows that take its branch."""
    ignored: Callable[[pl.Expr], pl.Expr] | None = None
    """Tells which values of the first input are no error, such as placeholders for NULL."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.result, *self.inputs, *([self.guard] if self.guard else []))


@dataclass(frozen=True)
class _Step:
    name: str
    inputs: tuple[str, ...]
    work: pl.Expr | Callable[..., pl.Series]
    level: int


class Program:
    """The steps of any number of formulas."""

    def __init__(self) -> None:
        self._steps: dict[str, _Step] = {}
        self._expressions: dict[str, list[tuple[pl.Expr, str]]] = defaultdict(list)
        self._calls: dict[Hashable, str] = {}

    def name(self, expr: pl.Expr) -> str:
        """Return the name of the column that holds `expr`."""
        if expr.meta.is_column():
            return expr.meta.output_name()
        alike = self._expressions[str(expr)]
        for known, name in alike:
            if known.meta.eq(expr):
                return name
        name = self._add(expr, tuple(dict.fromkeys(expr.meta.root_names())))
        alike.append((expr, name))
        return name

    def call(self, function: Callable[..., pl.Series], inputs: Sequence[pl.Expr], *options: Hashable) -> pl.Expr:
        """Add the step `function(*inputs, *options)`, for work that depends on what a whole column holds."""
        names = tuple(map(self.name, inputs))
        key = (function, names, options)
        if key not in self._calls:
            self._calls[key] = self._add(lambda *columns: function(*columns, *options), names)
        return pl.col(self._calls[key])

    def plan(self, wanted: Iterable[str]) -> "FormulaPlan":
        """Return the steps that lead to the wanted columns."""
        pending = list(wanted)
        reached: set[str] = set()
        while pending:
            name = pending.pop()
            if name not in reached:
                reached.add(name)
                pending.extend(self._steps[name].inputs if name in self._steps else ())
        levels = defaultdict(list)
        for step in self._steps.values():
            if step.name in reached:
                levels[step.level].append(step)
        return FormulaPlan([levels[level] for level in sorted(levels)], reached - self._steps.keys())

    def _add(self, work: pl.Expr | Callable[..., pl.Series], inputs: tuple[str, ...]) -> str:
        name = f"__step{len(self._steps)}"
        level = 1 + max((self._steps[source].level for source in inputs if source in self._steps), default=0)
        self._steps[name] = _Step(name, inputs, work.alias(name) if isinstance(work, pl.Expr) else work, level)
        return name


@dataclass(frozen=True)
class FormulaPlan:
    """Steps by level. Those of one level don't need each other, and run side by side."""

    levels: list[list[_Step]]
    sources: set[str]

    @property
    def rows_at_once(self) -> int:
        """How many rows to run at a time, so that even the longest formulas need bounded memory."""
        return max(100, _CELLS_AT_ONCE // max(1, sum(map(len, self.levels))))

    def run(self, rows: pl.DataFrame) -> "ComputedColumns":
        columns = ComputedColumns((name, rows.get_column(name)) for name in self.sources)
        for level in self.levels:
            staged = {step.name: step.work for step in level if isinstance(step.work, pl.Expr)}
            if staged:
                inputs = {name for step in level for name in step.inputs}
                frame = pl.DataFrame([columns[name] for name in inputs] or [rows.to_series()])
                frame = frame.with_columns(staged.values())
                columns.update((name, frame.get_column(name)) for name in staged)
            for step in level:
                if not isinstance(step.work, pl.Expr):
                    columns[step.name] = step.work(*(columns[name] for name in step.inputs)).alias(step.name)
        return columns


class ComputedColumns(dict[str, pl.Series]):
    """All that a plan has computed, by name."""

    def __init__(self, columns: Iterable[tuple[str, pl.Series]]) -> None:
        super().__init__(columns)
        # Formulas that read the same column share its check, each under a guard of its own.
        self._failing: dict[RowCheck, pl.DataFrame | None] = {}

    def failures(self, faults: Iterable[RowCheck], among: pl.Series | None = None) -> pl.DataFrame | None:
        """Return INDEX, value and message of the first check that each row fails, or None if no row fails."""
        found = []
        for fault in faults:
            unguarded = replace(fault, guard=None)
            if unguarded not in self._failing:
                self._failing[unguarded] = self._find(unguarded)
            rows = self._failing[unguarded]
            for mask in (among, self.get(fault.guard or "")):
                if rows is not None and mask is not None:
                    rows = rows.filter(mask.gather(rows[INDEX]))
            if rows is not None and rows.height:
                found.append(rows)
        if len(found) > 1:
            return pl.concat(found).unique(INDEX, keep="first", maintain_order=True)
        return found[0] if found else None

    def _find(self, fault: RowCheck) -> pl.DataFrame | None:
        result, inputs = self[fault.result], [self[name] for name in fault.inputs]
        if not result.has_nulls():
            return None
        failing = result.is_null()
        for column in inputs:
            failing = failing & column.is_not_null() if column.has_nulls() else failing
        if not failing.any():
            return None
        rows = pl.DataFrame({INDEX: failing.arg_true(), "value": inputs[0].filter(failing)})
        if fault.ignored:
            rows = rows.filter(~fault.ignored(pl.col("value")))
        text = pl.col("value").cast(pl.String)
        shown = without_trailing_zeros(text) if inputs[0].dtype.is_decimal() else text
        return rows.with_columns(shown, message=pl.lit(fault.message)) if rows.height else None
