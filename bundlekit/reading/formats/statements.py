"""Turns the entries and balances of bank statements into a table. MT940 and OFX share it."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from bundlekit.reading.cells import batch_of
from bundlekit.reading.shape import Statement
from bundlekit.reading.table import TextTable

Entry = Sequence[str | None]


def plain_number(amount: Decimal) -> str:
    return format(amount, "f")


def statement_table(
    format_name: str, columns: tuple[str, ...], amount: str, statements: Iterable[tuple[Statement, Sequence[Entry]]]
) -> TextTable:
    """Return a row for each entry, with the statements in the notes. The column `amount` has a decimal point."""
    rows: list[Entry] = []
    numbered = []
    for statement, entries in statements:
        numbered.append(statement.model_copy(update={"rows": row_range(len(rows), len(entries))}))
        rows += entries
    batches = [batch_of(range(1, len(rows) + 1), zip(*rows, strict=True))] if rows else []
    return TextTable(columns, batches, {"format": format_name, "statements": numbered}, {columns.index(amount): (".",)})


def row_range(before: int, count: int) -> tuple[int, int]:
    """Return the `rows` of a statement with so many entries, after so many of earlier statements."""
    return (before + 1, before + count) if count else (1, 0)
