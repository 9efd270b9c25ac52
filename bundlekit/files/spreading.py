"""Maps the text rows of a file whose rows cover periods, and spreads them over their days."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

import polars as pl

from bundlekit.errors import BundlekitError
from bundlekit.files import batches
from bundlekit.files.conversions import Conversion
from bundlekit.mapping import Mapped
from bundlekit.periods.spreading import Spread
from bundlekit.values.frames import DAY, FILE, ROW, cell


def dates_in(conversion: Conversion, texts: Iterable[pl.DataFrame]) -> list[date]:
    """Return the distinct dates of one file's text rows, in order."""
    return sorted({day for rows in texts for day in conversion.mapper.days(rows)[DAY].drop_nulls()})


def end_dates(
    conversion: Conversion, end: int, text: pl.DataFrame, typed: pl.DataFrame
) -> list[tuple[int, date, date]]:
    """Return each FILE and day of some typed rows with the later dates that their text has in the column `end`."""
    differing = text.filter(pl.col(cell(end)) != pl.col(conversion.mapper.day_needs()[0])).select(FILE, ROW, cell(end))
    if differing.is_empty():
        return []
    try:
        last = conversion.spellings.date(end, text=pl.col(cell(end)))
    except BundlekitError:
        # The column isn't mapped, so how it is spelled is not worth a question.
        return []
    pairs = typed.select(FILE, ROW, DAY).join(differing, on=[FILE, ROW]).drop(ROW).unique()
    return pairs.select(FILE, DAY, last.alias("end")).filter(pl.col("end") > pl.col(DAY)).rows()


def spread_batch(conversion: Conversion, spread: Spread, mapped: Mapped) -> Iterator[Mapped]:
    """Yield some mapped rows spread, in parts that fit in memory. What isn't spread stands on its first day."""
    key = str(conversion.date_key)
    filtered, errors = spread.on_first_days(mapped.filtered), spread.on_first_days(mapped.errors)
    if conversion.form != "fields":
        yield Mapped(spread.on_first_days(mapped.rows), filtered, errors)
        return
    measures = [column.name for column in conversion.columns.all if column.numeric]
    rest = Mapped(mapped.rows.clear(), filtered, errors)

    def parts(typed: pl.DataFrame) -> Iterator[pl.DataFrame]:
        sound = typed.join(spread.errors(typed, key), on=[FILE, ROW], how="anti", maintain_order="left")
        return (spread.rows(part, key, measures) for part in spread.split(sound, batches.BATCH_ROWS))

    yield replace(rest, errors=pl.concat([errors, spread.errors(mapped.rows, key)]).sort(ROW, maintain_order=True))
    yield from map(Mapped, parts(mapped.rows))
    if mapped.dropped.height:
        yield from (Mapped(rest.rows, dropped=part) for part in parts(mapped.dropped))
