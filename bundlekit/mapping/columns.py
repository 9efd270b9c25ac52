"""A file's columns, as mappings and formulas name them."""

from dataclasses import dataclass

import polars as pl

from bundlekit.errors import MappingError, closest
from bundlekit.formulas.values import Value
from bundlekit.frames import cell
from bundlekit.reading import Shape, Spellings


@dataclass(frozen=True)
class ColumnSpelling:
    """The part of a file's spellings that concerns one column."""

    spellings: Spellings
    position: int
    holds: str

    def number(self, text: pl.Expr, scale: int) -> pl.Expr:
        return self.spellings.number(self.position, text, scale)

    def integer(self, text: pl.Expr) -> pl.Expr:
        return self.spellings.integer(self.position, text)

    def date(self, text: pl.Expr) -> pl.Expr:
        return self.spellings.date(self.position, text)

    def timestamp(self, text: pl.Expr, zone: str) -> pl.Expr:
        return self.spellings.timestamp(self.position, zone, text)


@dataclass(frozen=True)
class FileColumns:
    shape: Shape
    spellings: Spellings

    def named(self, name: str) -> Value:
        position = self.shape.find(name)
        if position is None:
            raise self.missing(name)
        return self.numbered(position + 1)

    def numbered(self, number: int) -> Value:
        if number > len(self.shape.columns):
            raise MappingError(f"The file has no column {number}: its last is {len(self.shape.columns)}.")
        spelling = ColumnSpelling(self.spellings, number - 1, self.shape.kind(number - 1))
        return Value("text", pl.col(cell(number - 1)), spelling=spelling, unscaled=True)

    def missing(self, name: str) -> MappingError:
        hint = closest(name, self.shape.columns)
        if "(" in name and name.endswith(")") and name.partition("(")[0].isupper():
            hint += " A formula starts with =."
        return MappingError(f"The file has no column {name!r}.{hint}", column=name)
