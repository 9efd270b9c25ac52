"""The few rows that may not be data, picked out without looking at each row in Python."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, reduce

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from bundlekit.reading.cells import VALUES, is_void, kind_of, raw_bytes, texts_of
from bundlekit.reading.layout.balances import balance_label
from bundlekit.reading.layout.columns import Layout
from bundlekit.reading.layout.header import Row
from bundlekit.reading.layout.labels import BALANCE, FIRM, FORMS, MARGIN, STATISTIC, Label, label_in
from bundlekit.reading.layout.ragged import Flaw
from bundlekit.reading.layout.totals import Sums
from bundlekit.values.dates import written
from bundlekit.values.frames import ROW, cell
from bundlekit.values.numbers import CURRENCY_CODES, is_blank

_TOP, _BOTTOM = 3, 30
_COLUMNS = 50
_MARGIN_ROWS = 5000
_NUMERIC_DATE = "[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{8}"
_NAMED_DATE = "(?:[A-Za-z]+,? )?(?:[A-Za-z]+ [0-9]{1,2},|[0-9]{1,2}[- ][A-Za-z]+,?)[- ][0-9]{4}"
_LIKE_A_DATE = f"^ *(?:{_NUMERIC_DATE}|{_NAMED_DATE})(?:[ T,]+[0-9].*)?$"


@dataclass
class Candidate:
    """A row that may not be data, and its surroundings."""

    layout: Layout
    row: int
    cells: Row
    flaw: Flaw | None
    previous: Row
    following: Sequence[Row]
    after_blank: bool
    stated: Sequence[Decimal | None]
    """Its values in the additive columns."""
    before: Sums
    """The rows above it that are no candidates."""

    @property
    def raw(self) -> Row:
        return self.flaw.cells if self.flaw else self.cells

    @property
    def texts(self) -> list[str]:
        return [text for text in self.raw if text.strip()]

    @property
    def sums(self) -> Sums:
        return Sums(1, tuple(value or Decimal(0) for value in self.stated))

    @cached_property
    def label(self) -> Label | None:
        return label_in(self.cells)

    @property
    def dated(self) -> bool:
        return self.layout.date is not None and kind_of(self.cells[self.layout.date]) in ("date", "timestamp")

    @property
    def label_text(self) -> str | None:
        return self.cells[self.label.position].strip() if self.label else None

    @property
    def margins(self) -> tuple[int, ...]:
        return tuple(at for at, text in enumerate(self.cells) if text == MARGIN)

    def shares_date(self, *rows: Row) -> bool:
        at = self.layout.date or 0
        return any(row[at : at + 1] == self.cells[at : at + 1] for row in rows)

    @property
    def lacks_date(self) -> bool:
        return self.layout.date is not None and is_void(self.cells[self.layout.date])

    @property
    def gaps(self) -> int:
        """How many of the cells that say what a row is about are empty."""
        return self.lacks_date + sum(is_void(self.cells[at]) for at in self.layout.dimensions)

    @property
    def nameless(self) -> bool:
        """Whether at least half of its names and ids are empty and, if it has no date to go by, the first."""
        empty = [is_void(self.cells[at]) or (at == 0 and self.misplaced) for at in self.layout.dimensions]
        return 2 * sum(empty) >= len(empty) and (self.layout.date is not None or all(empty[:1]))

    @property
    def only_label(self) -> bool:
        """Whether its label is all that it has for names and ids. A total has a currency as any row does."""
        others = (self.cells[at] for at in self.layout.dimensions if not self.label or at != self.label.position)
        return all(is_void(text) or text in CURRENCY_CODES for text in others)

    @property
    def misplaced(self) -> bool:
        """Whether it starts with words where a date or number belongs."""
        return kind_of(self.cells[0]) == "text" and self.layout.kinds[0] not in ("text", "empty")

    @property
    def odd(self) -> bool:
        """Whether it would not pass as data."""
        return self.misplaced or self.flaw is not None or self.lacks_date


def is_plain(batch: pa.RecordBatch, layout: Layout) -> bool:
    """Return whether every row has a date and none has a total's label. A clean file gets no other test."""
    if layout.date is None or not _all_dates(batch.column(layout.date + 1)):
        return False
    columns = [batch.column(at + 1) for at in layout.dimensions]
    optional = [batch.column(at + 1) for at in layout.labels if at not in layout.dimensions and at != layout.date]
    for index in (0, len(batch) - 1):
        if balance_label([column[index].as_py() or "" for column in optional]) is not None:
            return False
        cells = [column[index].as_py() or "" for column in columns]
        label = label_in(cells)
        labelled = (label and label.strength != "partial") or balance_label(cells) is not None
        if labelled or sum(map(is_void, cells)) * 2 >= max(len(cells), 1):
            return False
        marked = (column for column, text in zip(columns, cells, strict=True) if text == MARGIN)
        if any(pc.count_distinct(column).as_py() > 1 for column in marked):
            return False
    holes = [column.is_null() for column in columns if column.null_count]
    if not holes:
        return True
    incomplete = reduce(pc.or_, holes)
    return not any(pc.any(pc.match_substring_regex(column.filter(incomplete), FIRM)).as_py() for column in columns)


def _all_dates(column: pa.Array) -> bool:
    if column.null_count:
        return False
    first, raw = column[0].as_py(), raw_bytes(column)
    if len(raw) == len(first) * len(column) and raw == first.encode() * len(column):
        return written(first) is not None
    values = pc.unique(column) if len(first) < 14 else column
    if len(values) > 200:
        values = values.filter(pc.invert(pc.match_substring_regex(values, _LIKE_A_DATE)))
    values = pc.unique(values)
    return len(values) < 2000 and all(map(written, values.to_pylist()))


def _any(conditions: Iterable[pl.Expr]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(condition.fill_null(False) for condition in conditions))


def _is_margin(text: pl.Expr) -> pl.Expr:
    marked = text == MARGIN
    return marked & (marked.sum() <= _MARGIN_ROWS) & ~marked.all()


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Return which rows hold nothing but spaces."""
    blank = pl.repeat(True, frame.height, eager=True)
    for column in (column for column in frame.get_columns()[1:] if column.null_count() < frame.height):
        blank &= (column.str.strip_chars() == "").fill_null(True)
        if not blank.any():
            break
    return blank


def candidate_rows(frame: pl.DataFrame, layout: Layout, flawed: Collection[int]) -> pl.Series:
    """Return which rows may be a total, a header or a note. Quick tests go first, and slow ones see what is left."""
    cells = [pl.col(cell(at)) for at in range(len(layout.columns))]
    typed = [cells[at] for at, kind in enumerate(layout.kinds) if kind in VALUES]
    dimensions = [cells[at] for at in layout.dimensions[:_COLUMNS]]
    measures = set(layout.measures[2:])
    labelled = [text for at, text in enumerate(cells) if at not in measures][:_COLUMNS]
    date = None if layout.date is None else cells[layout.date]
    index = pl.int_range(pl.len())
    rows = frame.with_columns(
        index=index,
        edge=(index < _TOP) | (index + _BOTTOM >= pl.len()),
        undated=pl.lit(False) if date is None else ~date.str.contains(_LIKE_A_DATE).fill_null(False),
        worded=_any(text.str.contains(r"^[^0-9]*\p{L}") for text in typed[:2]),
        sure=_any(
            [
                pl.col(ROW).is_in(list(flawed)),
                cells[0].str.strip_chars(' \ufeff"').str.to_lowercase() == layout.columns[0].lower(),
                *(text.str.contains(f"{FIRM}|{BALANCE}") for text in labelled),
                *(_is_margin(text) for text in labelled),
            ]
        ),
    )
    edge, undated, worded, sure = map(pl.col, ("edge", "undated", "worded", "sure"))
    rows = rows.filter(_any([edge, undated, worded, sure, *(text.is_null() for text in dimensions)]))
    rows = rows.with_columns(gaps=pl.sum_horizontal(pl.lit(0), *map(is_blank, dimensions)))
    gaps = pl.col("gaps")
    signs = [
        sure,
        _any(text.str.contains(FORMS["partial"]) for text in labelled) & (undated | (date is None)),
        worded & ~_any(text.str.contains("^[^A-Za-z]*[0-9]") for text in typed[:8]),
        edge
        & (
            undated
            | worded
            | cells[0].str.contains(STATISTIC)
            | (gaps * 2 >= max(len(dimensions), 1))
            | _any(each.is_null() for each in cells[1:2])
        ),
        pl.lit(False) if date is None else is_blank(date) & (gaps == len(dimensions)),
    ]
    return pl.repeat(False, frame.height, eager=True).scatter(rows.filter(_any(signs))["index"], True)


def candidates_in(
    frame: pl.DataFrame,
    mask: pl.Series,
    layout: Layout,
    flaws: Mapping[int, Flaw],
    amounts: list[pl.Series],
    earlier: tuple[int, Sums],
) -> Iterator[Candidate]:
    """Describe the rows under a mask. `earlier` is the last row before the frame, and the plain rows' sums up to it."""
    indexes = mask.arg_true().to_list()
    near = sorted({at for index in indexes for at in range(max(index - 1, 0), min(index + 4, frame.height))})
    rows = {at: (row[0], texts_of(row[1:])) for at, row in zip(near, frame[near].iter_rows(), strict=True)}
    stated = [column.gather(indexes).to_list() for column in amounts]
    running = [column.set(mask, None).fill_null(0).cum_sum().gather(indexes).to_list() for column in amounts]
    for count, index in enumerate(indexes):
        number, cells = rows[index]
        previous_number, previous = rows.get(index - 1, (earlier[0], []))
        following = [rows[at] for at in range(index + 1, index + 4) if at in rows]
        yield Candidate(
            layout,
            number,
            cells,
            flaws.get(number),
            previous,
            [flaws[row].cells if row in flaws else texts for row, texts in following],
            previous_number != number - 1,
            [column[count] for column in stated],
            earlier[1] + Sums(index - count, tuple(column[count] for column in running)),
        )
