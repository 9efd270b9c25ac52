"""Runs a recipe on a frame of text rows, and accounts for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import polars as pl

from bundlekit.formulas.program import INDEX, ComputedColumns
from bundlekit.mapping.recipe import Branch, Computed, DaySource, Recipe
from bundlekit.values.frames import DAY, FILE, PART, ROW

_NO_ITERATION: Final = "No iteration takes this row"
_PLACE: Final = {FILE: pl.Int32(), ROW: pl.Int64(), DAY: pl.Date()}
_NONE_FILTERED: Final = pl.DataFrame(schema=_PLACE | {"reason": pl.String()})
_NO_ERRORS: Final = pl.DataFrame(schema=_PLACE | dict.fromkeys(("field", "value", "message"), pl.String()))


@dataclass(frozen=True)
class Mapped:
    """The outcome of mapping. Each text row is in exactly one of the first three frames."""

    rows: pl.DataFrame
    """The fields, then FILE, ROW, PART and DAY, in the order of the text rows."""
    filtered: pl.DataFrame = field(default_factory=_NONE_FILTERED.clone)
    """FILE, ROW, DAY and reason."""
    errors: pl.DataFrame = field(default_factory=_NO_ERRORS.clone)
    """FILE, ROW, DAY, field, value and message: a row for each field that failed."""
    dropped: pl.DataFrame = field(default_factory=pl.DataFrame)
    """As `rows`, for the text rows that a filter dropped: what they would have given."""

    def without(self, numbers: Sequence[int], reason: str) -> "Mapped":
        """Count some text rows as filtered, whatever they gave. Unlike dropped rows, they replace nothing."""
        chosen = pl.col(ROW).is_in(numbers)
        places = pl.concat(rows.filter(chosen).select(*_PLACE) for rows in (self.rows, self.filtered, self.errors))
        left_out = places.unique([FILE, ROW]).with_columns(reason=pl.lit(reason))
        return Mapped(
            self.rows.filter(~chosen),
            pl.concat([self.filtered.filter(~chosen), left_out]).sort(FILE, ROW),
            self.errors.filter(~chosen),
            self.dropped.filter(~chosen) if self.dropped.height else self.dropped,
        )


def _both(mask: pl.Series | None, other: pl.Series) -> pl.Series:
    return other if mask is None else mask & other


def _outside(height: int, *indexes: pl.Series) -> pl.Series:
    """Return a mask of the rows that none of the indexes names."""
    mask = pl.repeat(True, height, eager=True)
    for index in indexes:
        mask = mask.scatter(index, False)
    return mask


@dataclass(frozen=True)
class _Level:
    """The computed columns of text rows or of their items, and the text row that each belongs to."""

    columns: ComputedColumns
    index: pl.Series


class MappingBatch:
    """One frame of text rows on its way through a recipe. A mask that is None stands for all rows."""

    def __init__(self, recipe: Recipe, rows: pl.DataFrame) -> None:
        self.recipe = recipe
        self.rows = rows
        index = pl.int_range(rows.height, dtype=pl.UInt32, eager=True).alias(INDEX)
        self.top = _Level(recipe.plan.run(rows), index)
        self.levels: dict[str | None, _Level] = {None: self.top}
        self.broken: dict[str, pl.DataFrame] = {}
        for path, (items, plan) in recipe.items.items():
            exploded, self.broken[path] = items.explode(rows, plan.sources)
            self.levels[path] = _Level(plan.run(exploded), exploded[INDEX])
        self.failures: list[pl.DataFrame] = []
        self.drops: list[tuple[pl.Series, str]] = []

    def mapped(self) -> Mapped:
        kept = self._filter()
        mapped = self._mapped(kept)
        if kept is None or kept.all():
            return mapped
        self.failures, self.drops = [], []
        return replace(mapped, dropped=self._mapped(~kept).rows)

    def _mapped(self, kept: pl.Series | None) -> Mapped:
        outputs = [self._output(branch, kept) for branch in self.recipe.branches]
        rows = pl.concat(outputs).sort(INDEX, maintain_order=True) if len(outputs) > 1 else outputs[0]
        one_each = len(outputs) == 1 and not self.recipe.items
        all_taken = one_each and rows.height == self.rows.height
        if all_taken and not self.failures:
            return Mapped(_numbered(rows, one_each))
        places = self.rows.select(FILE, ROW).with_columns(self._first_days())
        errors, failed = _NO_ERRORS, self.top.index.clear()
        if self.failures:
            failures = pl.concat(self.failures).unique([INDEX, "field"], keep="first", maintain_order=True)
            failures = failures.sort(INDEX, maintain_order=True)
            errors, failed = places[failures[INDEX]].hstack(failures.drop(INDEX)), failures[INDEX]
        filtered = _NONE_FILTERED
        if not all_taken:
            left = _outside(self.rows.height, rows[INDEX], failed)
            filtered = places.filter(left).with_columns(self._reasons(left))
        if self.failures:
            sound = _outside(self.rows.height, failed)
            rows = rows.filter(sound if all_taken else sound.gather(rows[INDEX]))
        return Mapped(_numbered(rows, one_each), filtered, errors)

    def days(self) -> pl.DataFrame:
        """Return INDEX and DAY: each text row with every day that it may give."""
        days = pl.concat(map(self._days_of, self.recipe.days))
        itemless = self.top.index.filter(_outside(self.rows.height, days[INDEX]))
        return pl.concat([days, itemless.to_frame()], how="diagonal")

    def _days_of(self, source: DaySource) -> pl.DataFrame:
        level = self.levels[source.items]
        return pl.DataFrame({INDEX: level.index, DAY: level.columns[source.column]})

    def _first_days(self) -> pl.Series:
        first, *others = self.recipe.days
        if first.items is None and not others:
            return self.top.columns[first.column].alias(DAY)
        return self.days().group_by(INDEX).agg(pl.col(DAY).drop_nulls().first()).sort(INDEX)[DAY]

    def _filter(self) -> pl.Series | None:
        """Return the rows that no filter drops. A filter that fails on a row counts only if no other drops it."""
        kept = None
        for condition in self.recipe.filters:
            passes = self._unless_failed(self.top, condition, self.top.columns[condition.column], True)
            self.drops.append(((~passes).arg_true(), condition.reason))
            kept = _both(kept, passes)
        for condition in self.recipe.filters:
            self._check(self.top, condition, kept)
        return kept

    def _output(self, branch: Branch, kept: pl.Series | None) -> pl.DataFrame:
        level, taken = self.levels[branch.items], kept
        if branch.when and branch.when.items is None:
            self._check(self.top, branch.when, taken)
            taken = _both(taken, self.top.columns[branch.when.column])
        if branch.items is not None:
            broken = self.broken[branch.items]
            if taken is not None:
                broken, taken = broken.filter(taken.gather(broken[INDEX])), taken.gather(level.index)
            self.failures += [broken] if broken.height else []
        if branch.when and branch.when.items is not None:
            self._check(level, branch.when, taken)
            taken = _both(taken, level.columns[branch.when.column])
        for rule in branch.skips:
            skipped = _both(taken, self._unless_failed(level, rule, level.columns[rule.column], False))
            self.drops.append((level.index.filter(skipped), rule.reason))
            taken = _both(taken, ~skipped)
        for computed in (*branch.fields.values(), branch.day):
            self._check(level, computed, taken)
        columns = [level.columns[computed.column].alias(name) for name, computed in branch.fields.items()]
        places = [self.rows[name] if level is self.top else self.rows[name].gather(level.index) for name in (FILE, ROW)]
        output = pl.DataFrame([*columns, *places, level.index, level.columns[branch.day.column].alias(DAY)])
        return output if taken is None else output.filter(taken)

    def _check(self, level: _Level, computed: Computed, among: pl.Series | None) -> None:
        failures = level.columns.failures(computed.faults, among)
        if failures is not None:
            index = level.index.gather(failures[INDEX])
            self.failures.append(failures.select(index, pl.lit(computed.label).alias("field"), "value", "message"))

    def _unless_failed(self, level: _Level, computed: Computed, mask: pl.Series, otherwise: bool) -> pl.Series:
        failures = level.columns.failures(computed.faults)
        return mask if failures is None else mask.clone().scatter(failures[INDEX], otherwise)

    def _reasons(self, left: pl.Series) -> pl.Series:
        reasons = pl.Series("reason", [*(reason for _, reason in self.drops), _NO_ITERATION])
        chosen = pl.repeat(len(self.drops), self.rows.height, dtype=pl.UInt32, eager=True)
        for number, (index, _) in reversed(list(enumerate(self.drops))):
            chosen = chosen.scatter(index, number)
        return reasons.gather(chosen.filter(left))


def _numbered(rows: pl.DataFrame, one_each: bool) -> pl.DataFrame:
    """Put PART in the place of INDEX."""
    part = pl.lit(0, pl.Int32)
    if not one_each:
        position = pl.int_range(pl.len(), dtype=pl.Int32)
        starts = pl.col(INDEX).ne_missing(pl.col(INDEX).shift())
        part = position - (position * starts.cast(pl.Int32)).cum_max()
    return rows.with_columns(part.alias(INDEX)).rename({INDEX: PART})
