"""A file's columns with their first values, as proposals look at them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import numpy.typing as npt
import polars as pl

from bundlekit.errors import Question
from bundlekit.proposals.vocabulary import is_about, names_for, plain
from bundlekit.reading import Notes, Shape, Spellings
from bundlekit.settings.models import ReadSettings
from bundlekit.values.frames import ROW, cell
from bundlekit.values.numbers import CURRENCY_CODES

SAMPLE_ROWS: Final = 50_000
PLACES: Final = 4
_FIRST_VALUES: Final = 500
_MOST_WORDS: Final = 30

Figures = npt.NDArray[np.int64]
"""Numbers in ten-thousandths."""
Mask = npt.NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class SampleColumn:
    name: str
    at: int
    kind: str
    text: pl.Series
    spellings: Spellings

    @cached_property
    def plain(self) -> str:
        return plain(self.name)

    def is_named(self, meaning: str) -> bool:
        return self.plain in names_for(meaning)

    def is_about(self, subject: str) -> bool:
        return is_about(self.name, subject)

    @cached_property
    def values(self) -> list[str]:
        """The first values that are not empty."""
        return [value.strip() for value in self.text.drop_nulls().head(_FIRST_VALUES) if value.strip()]

    @cached_property
    def _numbers(self) -> pl.Series:
        number = self.spellings.number(self.at, scale=PLACES).to_physical().cast(pl.Int64, strict=False)
        return self.text.to_frame().select(number).to_series()

    @cached_property
    def figures(self) -> Figures:
        """The column's numbers, with 0 for anything else."""
        return self._numbers.fill_null(0).to_numpy()

    @cached_property
    def has_figure(self) -> Mask:
        return self._numbers.is_not_null().to_numpy()

    @cached_property
    def usual_sign(self) -> int:
        """1 if most of its numbers are positive, -1 if most are negative, and else 0."""
        return int(np.sign(np.sign(self.figures).sum()))

    @cached_property
    def _keys(self) -> pl.Series:
        return self.text.fill_null("").str.strip_chars().str.to_lowercase()

    @cached_property
    def words(self) -> dict[str, Mask]:
        """Each value, as it is first spelled, with its rows. It is empty for a column with many values."""
        first = self._keys.arg_unique()
        if len(first) > _MOST_WORDS:
            return {}
        return {(self.text[at] or "").strip(): (self._keys == self._keys[at]).to_numpy() for at in first}

    @cached_property
    def codes(self) -> set[str]:
        """The currency codes that it holds, if it holds nothing else."""
        values = {value.upper() for value in self.values}
        is_coded = self.kind == "text" and values <= CURRENCY_CODES and (values != {"ALL"} or self.is_about("currency"))
        return values if is_coded else set()


class FileSample:
    """A file's first rows, without those that may be totals."""

    def __init__(self, shape: Shape, notes: Notes, text: pl.DataFrame, read: ReadSettings, *, whole: bool) -> None:
        """`text` has ROW and the text columns. `whole`: it has all of the file's rows."""
        self.shape, self.notes, self.whole = shape, notes, whole
        text = text.filter(~pl.col(ROW).is_in([row for doubt in notes.doubts for row in doubt.rows]))
        self.rows: Figures = text[ROW].to_numpy()
        spellings = Spellings.settle(shape, (), read)
        if any(len(column.marks) > 1 for column in spellings.columns):
            # Mapping asks for the decimal mark. Here it only matters that all columns are read alike.
            spellings = Spellings.settle(shape, (), read.model_copy(update={"decimal": shape.mark or "."}))
        self.columns = [
            SampleColumn(name, at, shape.kind(at), text[cell(at)], spellings) for at, name in enumerate(shape.columns)
        ]

    def of_kind(self, *kinds: str) -> list[SampleColumn]:
        return [column for column in self.columns if column.kind in kinds]

    def named(self, meaning: str, kinds: Iterable[str] = ()) -> list[SampleColumn]:
        """Return the columns with a name for this meaning, likeliest first. A percentage is of no kind."""
        kinds = tuple(kinds)
        fitting = [
            column
            for column in self.columns
            if column.is_named(meaning)
            and (not kinds or (column.kind in kinds and not any("%" in value for value in column.values)))
        ]
        return sorted(fitting, key=lambda column: names_for(meaning).index(column.plain))

    def first(self, meaning: str, kinds: Iterable[str] = ()) -> SampleColumn | None:
        return next(iter(self.named(meaning, kinds)), None)

    @cached_property
    def orders(self) -> tuple[bool, ...]:
        """Whether the oldest row comes first: the likelier answer, and then the other."""
        for column in self.of_kind("date", "timestamp"):
            try:
                days = column.text.to_frame().select(column.spellings.date(column.at)).to_series().drop_nulls()
            except Question:
                continue
            if len(days) and days[0] > days[-1]:
                return False, True
        return True, False
