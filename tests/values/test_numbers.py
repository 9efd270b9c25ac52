import polars as pl
import pytest

from bundlekit.values.numbers import MARKS, marks_of, to_decimals


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("1234", ()),
        ("-1.5", (".",)),
        ("1,234", (".", ",")),
        ("-123.456", (".", ",")),
        ("0.027", (".",)),
        ("1234,567", (",",)),
        ("1.234,5 Euro", (",",)),
        ("1e-5", ()),
        ("2021-03-01", None),
        ("3/4", None),
        ("Group 1", None),
    ],
)
def test_a_text_is_a_number_under_the_marks_that_can_read_it(text, marks):
    readable = tuple(mark for mark in MARKS if to_decimals(pl.Series([text]), mark, 9).count())

    assert marks_of(text) == marks
    assert readable == (() if marks is None else marks or MARKS)
