"""Columns and formulas share one grammar of dates."""

import random
from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

import bundlekit as bk
from bundlekit.errors import FormulaError
from bundlekit.values.date_columns import DateSpelling


@pytest.mark.parametrize(("short", "year"), [("68", 2068), ("69", 2069), ("70", 1970)])
def test_a_two_digit_year_is_in_one_century_wherever_it_stands(short, year):
    texts = [f"15/03/{short}", f"15 Mar {short}", f"Mar 15, {short}", f"15. März {short}"]

    for turn in range(len(texts)):
        column = pl.Series(texts[turn:] + texts[:turn])
        assert set(DateSpelling("DMY").dates(column)) == {date(year, 3, 15)}
    assert bk.evaluate(f"STR_TO_DATE('{texts[0]}', '%d/%m/%y')") == date(year, 3, 15)
    assert bk.evaluate(f"DATE('{texts[1]}')") == date(year, 3, 15)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-03-09 14", datetime(2026, 3, 9, 14)),
        (" 2026/3/9t14:05:59.1234567891z ", datetime(2026, 3, 9, 14, 5, 59, 123456)),
        ("20260309T140559+0200", datetime(2026, 3, 9, 14, 5, 59)),
        ("Mon, 9 Mar 2026 2:05 PM AEDT", datetime(2026, 3, 9, 14, 5)),
        ("0001-01-01 00:00:01", datetime(1, 1, 1, 0, 0, 1)),
        ("99991231", datetime(9999, 12, 31)),
    ],
)
def test_a_formula_reads_text_whose_order_shows(text, moment):
    assert bk.evaluate("TIMESTAMP(a)", {"a": text}) == moment


@pytest.mark.parametrize("text", ["15/03/2026", "03/03/2026", "26-03-15"])
def test_a_formula_guesses_no_order(text):
    with pytest.raises(FormulaError, match="Not a date"):
        bk.evaluate("DATE(a)", {"a": text})


def test_a_column_of_mixed_spellings_and_zones_gives_each_rows_instant():
    chance = random.Random(2)
    endings = {"Z": 0, " UTC": 0, " CET": 1, " CEST": 2, "+05:30": 5.5, " -0800": -8, " GMT+2": 2, "-03": -3, "": 9}
    layouts = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]
    for count in (1, 2, 9) * 8:
        some, texts, instants = chance.sample(sorted(endings), count), [None, "soon"], [None, None]
        for _ in range(60):
            wall, ending = datetime(2026, 1, 1) + timedelta(seconds=chance.randrange(10**8)), chance.choice(some)
            texts.append(wall.strftime(chance.choice(layouts[:count])) + ending)
            instants.append(wall.replace(tzinfo=timezone(timedelta(hours=endings[ending]))).astimezone(UTC))

        assert DateSpelling("DMY").timestamps(pl.Series(texts), "Asia/Tokyo").to_list() == instants


@pytest.mark.parametrize(
    ("layout", "text"),
    [("%d|%m|%Y %H:%M %z", "09|03|2026 14:05 +0200"), ("%d|%m|%Y %H:%MZ", "09|03|2026 12:05Z"), ("%s", "1773057900")],
)
def test_a_given_format_may_name_an_instant(layout, text):
    found = DateSpelling(strftime=layout).timestamps(pl.Series([text, None, "soon"]), "Asia/Tokyo")

    assert found.to_list() == [datetime(2026, 3, 9, 12, 5, tzinfo=UTC), None, None]
