"""The sizes past which a file is refused."""

from typing import Final

from bundlekit.errors import ReadError
from bundlekit.values.json_text import MAX_DEPTH

COLUMNS: Final = 10_000
CELL_BYTES: Final = 16 * 2**20
DEPTH: Final = MAX_DEPTH
DOCUMENT_BYTES: Final = 2 * 2**30
FILE_BYTES: Final = 100 * 2**30
ROW_BYTES: Final = 4 * CELL_BYTES
SHEET_CELLS: Final = 50_000_000
ARCHIVE_FILES: Final = 10_000


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise ReadError(f"it has more than {COLUMNS:,} columns, which is the limit. Export fewer columns.")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ReadError(f"it holds more than {limit / 2**30:g} GB, the limit for its format. Export it in parts.")


def cell_too_large(row: int) -> ReadError:
    return ReadError(
        f"row {row} has a cell of more than {CELL_BYTES >> 20} MB, which is the limit. Export it without that column.",
        row=row,
    )


def too_deep() -> ReadError:
    return ReadError(f"it is nested more than {DEPTH} levels deep, which is the limit. Export a flatter file.")
