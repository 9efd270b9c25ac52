"""Files as they were downloaded become text rows, and their columns become numbers and dates."""

from bundlekit.reading.formats.parquet import is_table, write_table
from bundlekit.reading.inference.spellings import Spellings
from bundlekit.reading.layout.titles import range_in_name
from bundlekit.reading.reader import read, read_file
from bundlekit.reading.shape import LeftOut, Notes, Shape, StatedTotal, Statement
from bundlekit.reading.source import archive_members
from bundlekit.values.numbers import is_blank

__all__ = [
    "LeftOut",
    "Notes",
    "Shape",
    "Spellings",
    "StatedTotal",
    "Statement",
    "archive_members",
    "is_blank",
    "is_table",
    "range_in_name",
    "read",
    "read_file",
    "write_table",
]
