"""How the text rows of files of one shape become typed rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Final, Literal

import polars as pl

from bundlekit.context.context import Context
from bundlekit.errors import BundlekitError
from bundlekit.mapping import Mapped, Mapper, Rules
from bundlekit.periods.columns import end_column
from bundlekit.reading import Shape, Spellings
from bundlekit.settings.fields import FieldType, is_measure
from bundlekit.settings.models import Period, ProofSettings, ReadSettings
from bundlekit.values.days import Range
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, FILE, PART, ROW, cell
from bundlekit.values.numbers import Mark

_RULES_VERSION: Final = 1
"""Raise this when a release changes how files are read, mapped or merged. All that is derived is then made anew."""

Form = Literal["fields", "text", "days"]
"""What a conversion gives: the mapping's output; the file's columns as they are; or only each row's day."""


@dataclass(frozen=True)
class Column:
    """An output column: its name for people, its type, and its name inside a frame."""

    name: str
    type: FieldType
    inner: str
    numeric: bool
    mark: Mark = "."
    """The decimal mark, if it holds numbers as text."""


@dataclass(frozen=True)
class Columns:
    """The columns of typed rows: fields if they are `mapped`, and else a file's own columns as text."""

    all: tuple[Column, ...]
    mapped: bool

    @staticmethod
    def of_fields(types: dict[str, FieldType]) -> "Columns":
        return Columns(tuple(Column(name, kind, name, is_measure(name, kind)) for name, kind in types.items()), True)

    @staticmethod
    def of_text(names: Sequence[str], marks: Mapping[str, Mark]) -> "Columns":
        """`marks` has the decimal mark of each column of numbers."""
        columns = (Column(name, "text", cell(at), name in marks, marks.get(name, ".")) for at, name in enumerate(names))
        return Columns(tuple(columns), False)

    @property
    def types(self) -> dict[str, FieldType]:
        return {column.name: column.type for column in self.all}

    def find(self, name: str) -> Column | None:
        """Find a column, by its exact name if it is there and else in any letter case."""
        return self._by_name.get(name) or self._by_name.get(name.strip().casefold())

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        folded = {column.name.casefold(): column for column in reversed(self.all)}
        return folded | {column.name: column for column in self.all}


def reading_fingerprint(settings: ReadSettings) -> str:
    """`date_format` doesn't change a file's text. `decimal` does, in a column that mixes stored and typed numbers."""
    return fingerprint(_RULES_VERSION, settings.model_dump(exclude={"date_format"}, exclude_none=True))


@dataclass(frozen=True, eq=False)
class Conversion:
    """Conversions with the same fingerprint give the same rows, so their files can be mapped in one batch."""

    rules: Rules
    shape: Shape
    spellings: Spellings
    reading: str
    form: Form = "fields"
    stated: Range | None = None
    """The range that cuts the periods of one file, if rows are spread."""
    proof: ProofSettings = field(default_factory=ProofSettings)
    totals: tuple[int, ...] = ()
    """The rows of one file that an answer has called totals."""

    @staticmethod
    def of(
        context: Context, name: str, shape: Shape, others: Collection[Shape], *, legacy: bool = False
    ) -> "Conversion":
        """`others` are the shapes of the datastream's files, which settle the spellings that this one leaves open."""
        stream = context.stream(name, shape, legacy=legacy)
        rules, read = Rules.of(name, stream, context.settings, legacy=legacy), context.stream(name).read
        spellings = Spellings.settle(shape, others, read)
        return Conversion(rules, shape, spellings, reading_fingerprint(read), proof=stream.proof)

    def without_totals(self, rows: tuple[int, ...]) -> "Conversion":
        return replace(self, totals=rows) if rows else self

    def for_file(self, period: Period | None, stated: Range | None) -> "Conversion":
        """Return it for a file that an answer has given its own period, or that states a range."""
        own = replace(self, rules=replace(self.rules, period=period)) if period else self
        return replace(own, stated=stated) if stated and own.spreads else own

    @cached_property
    def spreads(self) -> bool:
        return self.rules.spreads

    @cached_property
    def date_column(self) -> str | None:
        """The one column that a mapped date comes from."""
        if self.form != "fields" or self.rules.fields.get(self.rules.date_field or "") != "date":
            return None
        read = [name for at, name in enumerate(self.shape.columns) if cell(at) in self.mapper.day_needs()]
        return read[0] if len(read) == 1 else None

    @cached_property
    def period_column(self) -> str | None:
        """The date column, if the rows are figures of which no setting says what they cover."""
        if self.rules.period or self.spreads or "transactionid" in self.rules.fields:
            return None
        return self.date_column if any(column.numeric for column in self.columns.all) else None

    @cached_property
    def end_column(self) -> str | None:
        """The column that may show that they cover periods."""
        return self.period_column and end_column(self.period_column, self.shape.columns)

    @cached_property
    def fingerprint(self) -> str:
        further = self.stated, self.proof.model_dump(exclude_defaults=True), self.totals
        return fingerprint(self._mapper_fingerprint, *further) if any(further) else self._mapper_fingerprint

    @cached_property
    def _mapper_fingerprint(self) -> str:
        spellings = self.spellings.stored_form()
        return fingerprint(self.rules.stored_form(), self.shape.columns, spellings, self.reading, self.form)

    @cached_property
    def mapper(self) -> Mapper:
        return _mapper(_Compiled(self._mapper_fingerprint, self.spellings.elsewhere, self))

    @cached_property
    def columns(self) -> Columns:
        if self.rules.mapped and self.form != "text":
            return Columns.of_fields({name: self.rules.fields.get(name, "text") for name in self.mapper.schema})
        names = self.shape.columns
        numbers = (at for at in range(len(names)) if self.shape.kind(at) == "number")
        return Columns.of_text(names, {names[at]: next(iter(self.spellings.columns[at].marks), ".") for at in numbers})

    @property
    def date_key(self) -> str | None:
        return self.mapper.date_key

    @cached_property
    def by_instant(self) -> bool:
        """Whether the date key is a timestamp."""
        return self.form == "fields" and self.rules.fields.get(self.date_key or "") == "timestamp"

    @cached_property
    def as_text(self) -> "Conversion":
        rules = self.rules
        is_plain = self.form == "fields" and not (rules.mapped or rules.filters or rules.skip or rules.iterations)
        return self if is_plain else replace(self, form="text")

    @cached_property
    def usable(self) -> "Conversion":
        """This conversion, or if the settings don't fit the file, one that still finds its days."""
        try:
            self.mapper.needs()
        except BundlekitError:
            return replace(self, form="days")
        return self

    def check(self, file: str) -> None:
        """Raise if the settings don't fit a file of this shape."""
        if self.form == "days" or self.usable is not self:
            Mapper(self.rules, self.shape, self.spellings, file).needs()

    def check_days(self, file: str) -> None:
        """Raise if the file's days can't be told."""
        try:
            self.mapper.day_needs()
        except BundlekitError:
            Mapper(self.rules, self.shape, self.spellings, file).day_needs()
            raise

    def needs(self) -> list[str]:
        """Return the text columns that `apply` reads."""
        if self.form == "text":
            return [column.inner for column in self.columns.all]
        return self.mapper.needs() if self.form == "fields" else self.mapper.day_needs()

    def apply(self, rows: pl.DataFrame) -> Mapped:
        mapped = self._mapped(rows)
        return mapped.without(self.totals, "total") if self.totals else mapped

    def _mapped(self, rows: pl.DataFrame) -> Mapped:
        if self.form == "fields":
            return self.mapper.apply(rows)
        # The mapper counts days per file, so each row passes as a file of its own.
        alone = rows.select(pl.int_range(pl.len(), dtype=pl.Int32).alias(FILE), *self.mapper.day_needs())
        days = self.mapper.days(alone).group_by(FILE).agg(pl.col(DAY).min()).sort(FILE)
        rows = rows.with_columns(pl.lit(0, pl.Int32).alias(PART), days[DAY])
        skipped = {name.casefold() for name, rule in self.rules.skip.items() if rule == "empty"}
        if self.date_key and self.date_key.casefold() in skipped:
            dayless = rows.filter(pl.col(DAY).is_null()).select(FILE, ROW, DAY, reason=pl.lit("skip"))
            return Mapped(rows.drop_nulls(DAY), dayless)
        return Mapped(rows)


@dataclass(frozen=True)
class _Compiled:
    """What decides whether two conversions can share a compiled mapper."""

    fingerprint: str
    elsewhere: tuple[str, ...]
    conversion: Conversion = field(compare=False)


@lru_cache(maxsize=256)
def _mapper(key: _Compiled) -> Mapper:
    """Compile once for all the files of a conversion. Only a failure needs a mapper that knows the file's name."""
    return Mapper(key.conversion.rules, key.conversion.shape, key.conversion.spellings, "")
