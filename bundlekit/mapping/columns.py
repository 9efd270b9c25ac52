"""A file's columns, as mappings and formulas name them."""

from collections.abc import Callable, Hashable

import polars as pl

from bundlekit.errors import MappingError, closest
from bundlekit.formulas.values import Value
from bundlekit.reading import Shape, Spellings
from bundlekit.values.date_columns import DateSpelling
from bundlekit.values.frames import cell


class ColumnSpelling:
    """The part of a file's spellings that concerns one column."""

    def __init__(self, spellings: Spellings, position: int, holds: str) -> None:
        self.holds = holds
        self._spellings = spellings
        self._position = position
        self._known: dict[Hashable, pl.Expr] = {}

    def number(self, text: pl.Expr, scale: int) -> pl.Expr:
        return self._once(self._spellings.number, text, scale=scale)

    def integer(self, text: pl.Expr) -> pl.Expr:
        return self._once(self._spellings.integer, text)

    def date(self, text: pl.Expr) -> pl.Expr:
        return self._once(self._spellings.date, text)

    def dates(self) -> DateSpelling:
        return self._spellings.dates(self._position)

    def _once(self, parse: Callable[..., pl.Expr], text: pl.Expr, **options: Hashable) -> pl.Expr:
        """Cache the expression. Polars can't tell that two Python calls are equal, and would run both."""
        key = (parse.__name__, text.meta.output_name(), *options.values())
        if key not in self._known:
            self._known[key] = parse(self._position, text=text, **options)
        return self._known[key]


class FileColumns:
    def __init__(self, shape: Shape, spellings: Spellings) -> None:
        self.shape = shape
        self.spellings = spellings
        self._known: dict[int, ColumnSpelling] = {}

    def named(self, name: str) -> Value:
        position = self.shape.find(name)
        if position is None:
            raise self.missing(name)
        return self.numbered(position + 1)

    def numbered(self, number: int) -> Value:
        if number > len(self.shape.columns):
            raise MappingError(f"The file has no column {number}: its last is {len(self.shape.columns)}.")
        return Value("text", pl.col(cell(number - 1)), spelling=self.spelling(number - 1), unscaled=True)

    def spelling(self, position: int) -> ColumnSpelling:
        if position not in self._known:
            self._known[position] = ColumnSpelling(self.spellings, position, self.shape.kind(position))
        return self._known[position]

    def missing(self, name: str) -> MappingError:
        hint = closest(name, self.shape.columns)
        if "(" in name and name.endswith(")") and name.partition("(")[0].isupper():
            hint += " A formula starts with =."
        return MappingError(f"The file has no column {name!r}.{hint}", column=name)
