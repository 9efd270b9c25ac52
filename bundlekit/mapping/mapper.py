"""Maps text rows. Each becomes one or more typed rows, a filtered row, or errors."""

from functools import cached_property
from typing import Any

import polars as pl

from bundlekit.formulas.program import INDEX
from bundlekit.mapping.batch import Mapped, MappingBatch
from bundlekit.mapping.recipe import Recipe, RecipeWriter, date_column
from bundlekit.mapping.rules import Rules
from bundlekit.reading import Shape, Spellings
from bundlekit.values.frames import DAY, DTYPES, FILE, cell
from bundlekit.values.zone_names import AMBIGUOUS_ZONE, zone_question


class Mapper:
    """Maps the rows of all files of one shape. `file` is a name for messages."""

    def __init__(self, rules: Rules, shape: Shape, spellings: Spellings, file: str) -> None:
        self._given = (rules, shape, spellings, file)
        self.positions = rules.positions
        self.schema: dict[str, pl.DataType]
        if rules.mapped:
            self.schema = {field: DTYPES[rules.fields.get(field, "text")] for field in rules.targets}
            self.date_key = rules.date_field
        else:
            self.schema = {cell(position): pl.String() for position in range(len(shape.columns))}
            self.date_key = date_column(rules, shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mapper, self._given

    @cached_property
    def _recipe(self) -> Recipe:
        return RecipeWriter(*self._given).for_rows()

    @cached_property
    def _day_recipe(self) -> Recipe:
        return RecipeWriter(*self._given).for_days()

    def needs(self) -> list[str]:
        """Return the columns that `apply` reads. Raises if the rules don't fit the file's header."""
        return self._recipe.needs

    def day_needs(self) -> list[str]:
        """Return the columns that `days` reads. Trouble in fields other than the date key doesn't matter here."""
        return self._day_recipe.needs

    def apply(self, rows: pl.DataFrame) -> Mapped:
        """Map text rows, which have FILE, ROW and the columns of `needs`."""
        recipe = self._recipe
        parts = [MappingBatch(recipe, some).mapped() for some in _slices(rows, recipe.rows_at_once)]
        self._ask_about_zones(parts)
        if len(parts) == 1:
            return parts[0]
        return Mapped(
            rows=pl.concat(part.rows for part in parts),
            filtered=pl.concat(part.filtered for part in parts),
            errors=pl.concat(part.errors for part in parts),
            dropped=pl.concat((part.dropped for part in parts), how="diagonal"),
        )

    def _ask_about_zones(self, parts: list[Mapped]) -> None:
        """An ambiguous zone is no fault of its row, so `errors: skip` must not drop the row."""
        rules, _, _, file = self._given
        for errors in (part.errors for part in parts if part.errors.height):
            if texts := errors.filter(message=AMBIGUOUS_ZONE)["value"].head(1).to_list():
                raise zone_question(texts[0], rules.datastream, file)

    def days(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Count the text rows per FILE and DAY, before filters and skip rules."""
        recipe = self._day_recipe
        distinct = rows.group_by(FILE, *recipe.needs).agg(pl.len().cast(pl.Int64).alias("rows"))
        counts = []
        for some in _slices(distinct, recipe.rows_at_once):
            days = MappingBatch(recipe, some).days().unique()
            counts.append(some.select(FILE, "rows")[days[INDEX]].with_columns(days[DAY]))
        return pl.concat(counts).group_by(FILE, DAY).agg(pl.col("rows").sum()).sort(FILE, DAY)


def _slices(rows: pl.DataFrame, size: int) -> list[pl.DataFrame]:
    return list(rows.iter_slices(size)) if rows.height else [rows]
