import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from bundlekit.errors import Question, SettingsError
from bundlekit.reading import Spellings, is_blank, range_in_name

APRIL_3, APRIL_13 = date(2026, 4, 3), date(2026, 4, 13)


@pytest.fixture
def column(load):
    def column(*values, name="export.csv", title="", **settings):
        return load(title + "Key\tValue\n" + "".join(f"k\t{value}\n" for value in values), name, **settings)

    return column


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "1,234.5": "1234.5", "1.234,5": "1234.5", "1 234,5": "1234.5", "1\u202f234": "1234", "1'234.50": "1234.5",
        "1,23,456.7": "123456.7", "1.234.567": "1234567", "0,125": "0.125", "1234.567": "1234.567", " 12.5 ": "12.5",
        "$1,234.50": "1234.5", "-$5.25": "-5.25", "$-5.25": "-5.25", "($5.25)": "-5.25", "5,25- €": "-5.25",
        "−5.25": "-5.25", "+5": "5", "EUR 5,25": "5.25", "5.25 USD": "5.25", "kr. 5,25": "5.25", "Fr. 5.25": "5.25",
        "R$ 5,25": "5.25", "0.54%": "0.0054", "12,5 %": "0.125", "1.5E-3": "0.0015", "1,5E+3": "1500", ".5": "0.5",
        "'-12.50": "-12.5", "120210000000000001": "120210000000000001", "5EUR": "5", "5,25 Kč": "5.25",
        "5,-": "5", "-5,-": "-5", "Fr. 5.–": "5", "1.234,-- €": "1234", "5-": "-5",
    }.items(),
)  # fmt: skip
def test_numbers_are_read_as_they_are_spelled(column, text, number):
    assert column(text).typed("number", "Value") == [Decimal(number)]


@pytest.mark.parametrize(
    "text", ["12,5", "1,23.5", "1.2.3", "abc", "TID1", "5 kg", "--5", "(5", "(-5)", "inf", "1e99", "#DIV/0!", " --"]
)
def test_what_contradicts_the_column_is_null_and_never_another_number(column, text):
    assert column("1.5", "2.5", text).typed("number", "Value") == [Decimal("1.5"), Decimal("2.5"), None]


def test_one_value_settles_the_whole_column(column):
    assert column("-1.000", "1.488,69").typed("number", "Value") == [-1000, Decimal("1488.69")]
    assert column("1,5", "2,5", "2.5").typed("number", "Value")[-1] is None


@pytest.mark.parametrize("first", ["", " --", "7", "1.000"])
def test_the_telling_value_may_come_late(column, small_chunks, first):
    assert column(*[first] * 2000, "2.000", "1,5").typed("number", "Value")[-2:] == [2000, Decimal("1.5")]


@pytest.mark.parametrize("values", [["1.234"], ["1,234", "5"], ["7"] * 2000 + ["1.234"], ["1.5", "2,5"]])
def test_an_ambiguous_number_column_asks(column, values):
    with pytest.raises(Question, match=r"read\.decimal") as caught:
        column(*values).typed("number", "Value")

    assert (caught.value.column, [answer.value for answer in caught.value.answers]) == ("Value", [".", ","])


def test_the_mark_comes_from_the_setting_another_column_or_another_file(load, column):
    assert column("1.234", decimal=",").typed("number", "Value") == [1234]
    assert load("Clicks;Cost\n1.234;2,5\n").typed("integer", "Clicks") == [1234]
    assert column("1.234").typed("number", "Value", others=[column("2.5")]) == [Decimal("1.234")]
    with pytest.raises(Question):
        column("1.234").typed("number", "Value", others=[column("2.5"), column("2,5")])


def test_a_count_is_whole_and_so_shows_the_mark(load):
    assert load("Impr.\tCost\n1,234\t1,500\n").typed("number", "Cost") == [1500]
    with pytest.raises(Question):
        load("Impr.\tCost\n1.000\t1.500\n").typed("number", "Cost")


def test_the_dash_of_the_accounting_format_is_a_placeholder():
    cells = pl.DataFrame({"text": [" $-   ", " -   € ", "$-5"]})

    assert cells.select(is_blank(pl.col("text"))).to_series().to_list() == [True, True, False]


def test_the_separator_does_not_predict_the_mark(load):
    with pytest.raises(Question):
        load("Name;Cost\na;1.234\n").typed("number", "Cost")


def test_integers_are_whole(column):
    values = column("12", "12.0", "12.5", "1,200", " 7 ", "9" * 20).typed("integer", "Value")

    assert values == [12, 12, None, 1200, 7, None]


def test_placeholders_are_blank():
    texts = pl.DataFrame({"text": [None, " ", " --", "–", "N/A", "0", "NA"]})

    assert texts.select(is_blank(pl.col("text"))).to_series().to_list() == [True] * 5 + [False] * 2


NAMED = {
    gap.join(parts): gap.join({"DD": "03", "MM": "04", "YYYY": "2026"}[part] for part in parts)
    for parts in (("MM", "DD", "YYYY"), ("DD", "MM", "YYYY"), ("YYYY", "MM", "DD"))
    for gap in ("/", "-", ".", "")
} | {
    "DD Month, YYYY": "03 April, 2026",
    "Month DD, YYYY": "April 03, 2026",
    "YYYY, Month DD": "2026, April 03",
    "YYYY-MM-DD HH:MM:SS;SSS": "2026-04-03 10:20:30;456",
}


@pytest.mark.parametrize(("date_format", "text"), NAMED.items())
def test_each_named_format_is_read_when_set_and_when_it_shows(column, date_format, text):
    assert column(text, date_format=date_format).typed("date", "Value") == [APRIL_3]
    assert column(text, text.replace("03", "13")).typed("date", "Value") == [APRIL_3, APRIL_13]


@pytest.mark.parametrize(
    "text",
    ["13/4/26", "4/13/26", "13.04.26", "Mon, 13 Apr 2026", "Monday, April 13th, 2026", "13-Apr-26", "13APR2026",
     "13. April 2026", "lun. 13 avr. 2026", "13 de abril de 2026", "13 kwietnia 2026", "2026年4月13日", "46125",
     "2026-04-13T23:30:00-05:00", "2026-04-13T00:30:00.5+09:00", "4/13/2026 11:30 PM",
     " 2026-04-13 ", "2026-04-13+02:00", "\u200e2026-04-13", "2026041307", "2026-04-13|7", "1776038400000"],
)  # fmt: skip
def test_a_date_is_the_day_as_written(column, text):
    assert column(text).typed("date", "Value") == [APRIL_13]


@pytest.mark.parametrize(
    "text", ["04/13/2026", "31/04/2026", "13/04/0026", "13/04/202", "13/04/2026 25:00", "soon", "46125"]
)
def test_what_contradicts_a_date_column_is_null(column, text):
    assert column("13/04/2026", "14/04/2026", "15/04/2026", text).typed("date", "Value")[-1] is None


def test_unix_time_is_no_date_unless_it_is_midnight(column):
    assert column("1776038400", "1776120000").typed("date", "Value") == [APRIL_13, None]


@pytest.mark.parametrize("year", ["26", "68", "69", "99"])
def test_a_short_year_is_the_same_with_a_months_number_and_with_its_name(column, year):
    (numbered,), (named,) = (column(text).typed("date", "Value") for text in (f"15/03/{year}", f"15 Mar {year}"))
    assert numbered == named
    assert f"{named:%d %m %y}" == f"15 03 {year}"


def test_a_short_year_among_long_ones_is_this_century(column):
    assert column("13/04/2026", "03/04/26").typed("date", "Value") == [APRIL_13, APRIL_3]


@pytest.mark.parametrize(
    "values", [["03/04/2026"], ["03.04.2026 10:00"], ["05/05/2026", "06/05/2026"], ["26-04-13", "26-04-14"]]
)
def test_an_ambiguous_date_column_asks(column, values):
    with pytest.raises(Question, match=r"read\.date_format"):
        column(*values).typed("date", "Value")


def test_a_date_that_is_the_same_either_way_needs_no_question(column):
    assert column("05/05/2026").typed("date", "Value") == [date(2026, 5, 5)]


def test_the_order_comes_from_late_values_other_columns_the_title_the_name_or_other_files(load, column, small_chunks):
    settled = [
        column(*["03/04/2026"] * 2000, "13/04/2026"),
        column(*["05/05/2026"] * 2000, "13/04/2026", "03/04/2026"),
        load("Value,Until\n03/04/2026,30/04/2026\n"),
        column("03/04/2026", title="Report for April 1, 2026 - April 7, 2026\n"),
        column("03/04/2026", title="Exported on 20/05/2026\n"),
        column("03/04/2026", name="report_2026-04-03.csv"),
    ]

    assert all(APRIL_3 in loaded.typed("date", "Value") for loaded in settled)
    assert column("03/04/2026").typed("date", "Value", others=[column("13/04/2026")]) == [APRIL_3]
    assert load("Day (DD/MM/YYYY),Cost\n03/04/2026,1\n").typed("date", "Day (DD/MM/YYYY)") == [APRIL_3]


def test_a_name_that_fits_neither_reading_settles_nothing(column):
    with pytest.raises(Question):
        column("03/04/2026", name="export-2026-06-01.csv").typed("date", "Value")


@pytest.mark.parametrize(
    ("date_format", "text"),
    [
        ("DD/MM/YYYY", "03/04/2026"),
        ("%d|%m|%y", "03|04|26"),
        ("%Y-%j", "2026-093"),
        ("DDMMYY", "030426"),
        ("YY/MM/DD", "26/04/03"),
        ("%Y/%d/%m", "2026/03/04"),
    ],
)
def test_date_format_leaves_iso_columns_alone(load, date_format, text):
    loaded = load(f"Day\tCreated\n{text}\t2026-04-03\n", date_format=date_format)

    assert loaded.typed("date", "Day") == loaded.typed("date", "Created") == [APRIL_3]


def test_a_date_format_that_is_none_is_an_error(column):
    with pytest.raises(SettingsError, match="date_format"):
        column("03/04/2026", date_format="european").typed("date", "Value")


@pytest.mark.parametrize(
    ("text", "utc"),
    {
        "2026-04-01 12:00:00": "2026-04-01 10:00", "2026-04-01": "2026-03-31 22:00",
        "2026-04-01T12:00:00Z": "2026-04-01 12:00",
        "2026-04-01 23:30:00 -0500": "2026-04-02 04:30", "2026-04-01T12:00+05:30": "2026-04-01 06:30",
        "2026-04-01 12:00:00 UTC": "2026-04-01 12:00", "2026-04-01 12:00:00 PDT": "2026-04-01 19:00",
        "2026-04-01 12:00:00;250": "2026-04-01 10:00:00.25", "2026-04-01 12:00:00,5": "2026-04-01 10:00:00.5",
        "Apr 1, 2026, 12:05 AM": "2026-03-31 22:05", "4/13/2026 1:05:00 pm": "2026-04-13 11:05",
        "2026-03-29 02:30:00": "2026-03-29 01:30", "2026-10-25 02:30:00": "2026-10-25 00:30",
        "1775044800": "2026-04-01 12:00", "46113.5": "2026-04-01 10:00", "20260401120000": "2026-04-01 10:00",
        "1 abr 2026 1:05:00 p. m.": "2026-04-01 11:05", "2026040112": "2026-04-01 10:00",
    }.items(),
)  # fmt: skip
def test_timestamps_are_converted_from_their_offset_or_the_zone(column, text, utc):
    expected = datetime.fromisoformat(utc).replace(tzinfo=UTC)

    assert column(text).typed("timestamp", "Value", "Europe/Berlin") == [expected]


def test_a_part_of_a_cell_is_read_by_the_files_spelling(load):
    loaded = load("Note;Cost\nFee 1.234;2,5\n")

    assert loaded.typed("number", "Note", pl.col("c0").str.slice(4)) == [1234]


def test_files_that_are_parsed_alike_have_equal_spellings(column):
    files = [column("03/04/2026"), column("13/04/2026"), column("05/05/2026")]

    settled = {Spellings.settle(file.shape, [each.shape for each in files], file.settings) for file in files}

    assert len(settled) == 1
    assert pickle.loads(pickle.dumps(settled)) == settled


@pytest.mark.parametrize(
    ("name", "days"),
    {
        "ads-20260403.csv": (APRIL_3, APRIL_3), "ads_2026_04_03_2026_04_13.csv": (APRIL_3, APRIL_13),
        "Acme-Apr-3-2026-Apr-13-2026.csv": (APRIL_3, APRIL_13), "03.04.2026-13.04.2026.csv": (APRIL_3, APRIL_13),
        "ads20260403101500.csv": (APRIL_3, APRIL_3), "ads-2026-04-03T10-11-12.csv": (APRIL_3, APRIL_3),
        "ads 03-04-2026.csv": None, "account 123-456-7890.csv": None, "v1.2.10.csv": None, "120260403999.csv": None,
    }.items(),
)  # fmt: skip
def test_a_name_gives_its_unambiguous_dates(name, days):
    assert range_in_name(name) == days


@pytest.mark.parametrize(
    "title",
    ['"April 3, 2026 - April 13, 2026"', '"Apr 3 - 13, 2026"', "# 20260403-20260413",
     "Zeitraum: 03.04.2026 bis 13.04.2026",
     "Start: 2026-04-03\nEnd: 2026-04-13\nGenerated: 2026-05-01", "3 - 13 April 2026"],
)  # fmt: skip
def test_a_title_gives_its_range(column, title):
    assert column("1", title=f"{title}\n").notes.title_range == (APRIL_3, APRIL_13)
