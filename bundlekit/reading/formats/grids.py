"""Rows of cells that are already in memory, as a sheet's are, framed like the lines of a CSV file."""

from collections.abc import Iterator, Sequence
from typing import Any

from bundlekit.errors import ReadError
from bundlekit.reading.cells import batch_of
from bundlekit.reading.formats.typed_values import StoredValues, has_swapped_dates
from bundlekit.reading.layout.body import Body
from bundlekit.reading.layout.columns import Layout
from bundlekit.reading.layout.header import Heading, find_header, given_header, only_column
from bundlekit.reading.layout.ragged import Block
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings

_BATCH_CELLS = 500_000


def heading_of(rows: Sequence[Sequence[str]], settings: ReadSettings) -> Heading:
    if settings.header_row:
        return given_header(rows, settings.header_row)
    return find_header(rows) or only_column(rows)


def read_grid(rows: list[list[str]], settings: ReadSettings, notes: dict[str, Any]) -> TextTable:
    """Return the table in rows of equal length."""
    layout = Layout(heading_of(rows, settings))
    columns = list(zip(*rows[layout.header_row :], strict=True))
    stored = [StoredValues(settings.decimal) for _ in columns]
    for name, values, column in zip(layout.header, stored, columns, strict=False):
        values.see(column)
        if values.mixes_dates_and_text and has_swapped_dates(column):
            raise ReadError(
                f"a spreadsheet program has swapped day and month in column {name!r}, and left the days after the 12th"
                " as text. Use the file as it was downloaded, or correct those dates."
            )
    height, size = len(rows) - layout.header_row, max(_BATCH_CELLS // layout.width, 1)

    def blocks() -> Iterator[Block]:
        for start in range(0, height, size):
            numbers = range(layout.header_row + 1, len(rows) + 1)[start : start + size]
            parts = (
                values.respelled(column[start : start + size]) for values, column in zip(stored, columns, strict=True)
            )
            yield Block(batch_of(numbers, parts))

    typed = {at: stored[position].marks for at, position in enumerate(layout.kept) if stored and stored[position].any}
    return Body(layout, blocks, settings, typed).table(notes)
