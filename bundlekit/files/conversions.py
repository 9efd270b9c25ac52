"""How a stored file's rows become typed rows: through the mapper, or as they are if a bundle made them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Final

import polars as pl

from bundlekit.errors import BundlekitError
from bundlekit.mapping import Mapped, Mapper, Rules
from bundlekit.reading import Shape, Spellings
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM, MINOR_UNIT_FIELDS, FieldType, is_measure
from bundlekit.store import Fetched
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, FILE, MATCHED, PART, ROW, cell

_PLACE: Final = {FILE: pl.Int32(), ROW: pl.Int64(), DAY: pl.Date()}


@dataclass(frozen=True)
class Column:
    """An output column: its name for people, its type, and its name inside a frame."""

    name: str
    type: FieldType
    inner: str
    numeric: bool


@dataclass(frozen=True)
class Conversion(ABC):
    """Conversions with the same stamp give the same rows, so their files can be mapped in one batch."""

    stamp: str
    mapped: bool = field(compare=False)
    columns: tuple[Column, ...] = field(compare=False)
    date_key: str | None = field(compare=False)

    @property
    def dated(self) -> bool:
        return self.date_key is not None

    def column(self, name: str) -> Column | None:
        """Find a column, by its exact name if it is there and else in any letter case."""
        return self._by_name.get(name) or self._by_name.get(name.strip().casefold())

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        folded = {column.name.casefold(): column for column in reversed(self.columns)}
        return folded | {column.name: column for column in self.columns}

    @property
    @abstractmethod
    def unfiltered(self) -> "Conversion":
        """The same conversion without its filters."""

    @abstractmethod
    def check(self, file: str) -> None:
        """Raise if the file's rows can't be converted at all."""

    @abstractmethod
    def inputs(self) -> list[pl.Expr]:
        """Select what `apply` needs of the stored rows."""

    @abstractmethod
    def apply(self, rows: pl.DataFrame) -> Mapped: ...


@dataclass(frozen=True)
class TextConversion(Conversion):
    rules: Rules = field(compare=False)
    shape: Shape = field(compare=False)
    spellings: Spellings = field(compare=False)

    @staticmethod
    def of(rules: Rules, shape: Shape, spellings: Spellings, reading: str) -> "TextConversion":
        mapper = Mapper(rules, shape, spellings, "")
        if rules.mapped:
            kinds: dict[str, FieldType] = {name: rules.fields.get(name, "text") for name in mapper.schema}
            columns = [Column(name, kind, name, is_measure(name, kind)) for name, kind in kinds.items()]
        else:
            columns = [
                Column(name, "text", cell(at), shape.kind(at) == "number") for at, name in enumerate(shape.columns)
            ]
        stamp = fingerprint(rules.stored_form(), shape.columns, spellings.stored_form(), reading)
        return TextConversion(stamp, rules.mapped, tuple(columns), mapper.date_key, rules, shape, spellings)

    @property
    def mapper(self) -> Mapper:
        return _mapper(self)

    @cached_property
    def unfiltered(self) -> "TextConversion":
        return (
            replace(self, stamp=f"{self.stamp}-all", rules=replace(self.rules, filters=()))
            if self.rules.filters
            else self
        )

    def check(self, file: str) -> None:
        try:
            self.mapper.needs()
        except BundlekitError:
            Mapper(self.rules, self.shape, self.spellings, file).needs()
            raise

    def check_days(self, file: str) -> None:
        """Raise if the file's days can't be told."""
        try:
            self.mapper.day_needs()
        except BundlekitError:
            Mapper(self.rules, self.shape, self.spellings, file).day_needs()
            raise

    def inputs(self) -> list[pl.Expr]:
        return [pl.col(name) for name in (ROW, *self.mapper.needs())]

    def apply(self, rows: pl.DataFrame) -> Mapped:
        return self.mapper.apply(rows)


@lru_cache(maxsize=256)
def _mapper(conversion: TextConversion) -> Mapper:
    """Compile once for all the files of a conversion. Only a failure needs a mapper that knows the file's name."""
    return Mapper(conversion.rules, conversion.shape, conversion.spellings, "")


@dataclass(frozen=True)
class FetchedConversion(Conversion):
    day_column: str | None = field(compare=False)

    @staticmethod
    def of(fetched: Fetched) -> "FetchedConversion":
        columns = tuple(
            Column(name, kind, name if fetched.mapped else cell(at), is_measure(name, kind))
            for at, (name, kind) in enumerate(fetched.columns.items())
        )
        stamp = fingerprint(fetched.columns, fetched.mapped, fetched.date_key)
        return FetchedConversion(stamp, fetched.mapped, columns, fetched.date_key or DAY, fetched.date_key)

    @property
    def unfiltered(self) -> "FetchedConversion":
        return self

    def check(self, file: str) -> None:
        """The fetch has checked its rows."""

    def inputs(self) -> list[pl.Expr]:
        return [
            *(pl.nth(at).alias(column.inner) for at, column in enumerate(self.columns)),
            *fetched_days(self.day_column),
        ]

    def apply(self, rows: pl.DataFrame) -> Mapped:
        reasons = dict.fromkeys(("field", "value", "message"), pl.String())
        return Mapped(
            rows.with_columns(pl.lit(0, pl.Int32).alias(PART)),
            filtered=pl.DataFrame(schema=_PLACE | {"reason": pl.String()}),
            errors=pl.DataFrame(schema=_PLACE | reasons),
        )


def fetched_days(column: str | None) -> list[pl.Expr]:
    """Select the day and the matched day of a bundle's file."""
    return [pl.col(column or name).alias(name) for name in (DAY, MATCHED)]


def changes_fetched_rows(rules: Rules) -> bool:
    return bool(rules.mapped or rules.filters or rules.iterations or rules.skip or rules.date_key)


def text_conversion(
    rules: Rules, fetched: Fetched | None, shape: Shape, spellings: Spellings, reading: str
) -> TextConversion:
    """Return the conversion of a file's text.

    Under its own rules, a bundle's rows keep their types and dt_ columns, and also their days unless the rules have a
    date key themselves.
    """
    if not fetched:
        return TextConversion.of(rules, shape, spellings, reading)
    has_own_days = rules.has_date_key
    if fetched.mapped:
        kept = [DT_DATASTREAM, DT_DATASOURCE] if rules.mapped else list(fetched.columns)
        same = {name: f"=CAST(`{name}` AS SIGNED)" if name in MINOR_UNIT_FIELDS else name for name in kept}
        kinds = {name: fetched.columns[name] for name in kept}
        rules = replace(rules, mapping={**rules.mapping, **same}, fields={**rules.fields, **kinds})
    conversion = TextConversion.of(rules, shape, spellings, reading)
    return conversion if has_own_days else replace(conversion, date_key=DAY)
