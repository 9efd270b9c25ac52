"""Files as they were downloaded become text rows, and their columns become numbers and dates."""

from bundlekit.reading.numbers import is_blank
from bundlekit.reading.parquet import is_table, write_table
from bundlekit.reading.reader import read, read_file
from bundlekit.reading.shape import LeftOut, Notes, Shape
from bundlekit.reading.source import archive_members
from bundlekit.reading.spellings import Spellings
from bundlekit.reading.titles import range_in_name

__all__ = [
    "LeftOut",
    "Notes",
    "Shape",
    "Spellings",
    "archive_members",
    "is_blank",
    "is_table",
    "range_in_name",
    "read",
    "read_file",
    "write_table",
]
