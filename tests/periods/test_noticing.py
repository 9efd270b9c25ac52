import random
from datetime import date, timedelta

import pytest

from bundlekit.periods.columns import end_column
from bundlekit.periods.noticing import FileDates, notice, other_spacing

LINKEDIN = "Start Date (in UTC)"


def days(texts):
    return tuple(date.fromisoformat(f"2026-{text}") for text in texts.split())


def noticed(column, dates, title="", titled="", **more):
    return notice(FileDates(column, days(dates), titled=days(titled) or None, title=lambda: title, **more))


@pytest.mark.parametrize(
    ("period", "file"),
    [
        ("week", ("Week", "03-02")),
        ("week", ("Woche", "03-04 03-09 03-23")),
        ("week_ending", ("Week ending", "03-08 03-15")),
        ("month", ("yearMonth", "03-01")),
        ("week", ("TimePeriod", "03-02", "Report Aggregation: WeeklyStartingMonday", "03-02 03-08")),
        ("month", ("TimePeriod", "03-01", "Report Aggregation: Monthly", "03-10 03-20")),
        ("month", ("Date", "02-01 03-01", "Monthly spend")),
        ("week", ("Date", "03-02 03-09 03-16")),
        ("week", ("Date", "03-05 03-09 03-16 03-23 04-06")),
        ("month", ("Date", "01-01 02-01 03-01")),
        ("month", ("Date", "01-31 02-28 03-31")),
        ("quarter", ("Date", "01-01 04-01 07-01")),
        ("month", (LINKEDIN, "02-01 03-01")),
        ("month", (LINKEDIN, "02-15 03-01", "", "02-15 03-20")),
        ("month", (LINKEDIN, "10-01", "", "10-01 10-29")),
        ("range", (LINKEDIN, "02-15", "", "02-15 04-20")),
    ],
)
def test_periods_are_noticed(period, file):
    assert noticed(*file).periods[0] == period


@pytest.mark.parametrize(
    "file",
    [
        ("Date", "03-01"),
        ("Date", "03-01 03-08"),
        ("Date", "03-01 04-01"),
        ("Date", "03-01 03-02 03-09"),
        ("Date", "03-02 03-16 04-06"),
        ("Date", "01-15 02-15 03-15"),
        ("Date", "03-01", "Campaign report", "03-01 03-31"),
        ("Date", "03-02 03-03 03-04", "Weekly report", "03-02 03-08"),
        ("Date", "03-04", "Weekly report", "03-02 03-08"),
        ("Day", "03-02 03-09 03-16", "Weekly report"),
        ("Day of week", "03-02"),
        ("Month", "03-01 03-02 03-03"),
        ("TimePeriod", "03-02 03-09 03-16", "Report Name: Weekly\nReport Aggregation: Daily", "03-01 03-31"),
        ("TimePeriod", "03-01", "Report Aggregation: Daily", "03-01 03-31"),
        (LINKEDIN, "03-01", "", "03-01 03-01"),
        (LINKEDIN, "03-12", "", "03-01 03-31"),
    ],
)
def test_daily_rows_are_left_alone(file):
    assert noticed(*file) is None


def test_daily_files_with_random_gaps_are_left_alone():
    chance = random.Random(3)
    for _ in range(2000):
        some = sorted(date(2026, 1, 1) + timedelta(at) for at in chance.sample(range(90), chance.randint(4, 12)))
        assert notice(FileDates("Date", some)) is None, some


def test_monthly_payments_are_days():
    assert noticed("Date", "01-01 02-01 03-01", may_be_events=True) is None


@pytest.mark.parametrize(
    ("column", "others", "end"),
    [
        ("Reporting starts", ["Ends", "Reporting ends"], "Reporting ends"),
        ("Berichtsstart", ["Berichtsende"], "Berichtsende"),
        ("date_start", ["date_stop"], "date_stop"),
        (LINKEDIN, ["Campaign End Date", "End Date (in UTC)"], "End Date (in UTC)"),
        (LINKEDIN, ["Campaign Start Date", "Campaign End Date"], None),
        ("Date", ["End date"], "End date"),
        ("Date", ["Start date", "End date"], None),
        ("Day", ["Reporting starts", "Reporting ends", "End date"], None),
    ],
)
def test_the_end_column_is_that_of_the_date_column(column, others, end):
    assert end_column(column, [column, *others]) == end


@pytest.mark.parametrize(
    ("column", "periods", "excluded"),
    [
        ("From", "03-01 03-02", False),
        ("From", "03-01 03-20, 03-02 04-10", False),
        ("From", "03-02 03-09, 03-09 03-16", True),
        ("From", "03-01 03-02, 03-02 03-03", None),
        ("From", "03-01 03-02, 03-05 03-06, 03-06 03-07", None),
        ("Date", "03-02 03-08", False),
        ("Date", "03-02 03-20", None),
        ("Date", "03-01 03-31, 03-02 03-31", None),
    ],
)
def test_end_dates_show_periods_unless_they_are_the_next_day_or_the_campaigns(column, periods, excluded):
    ends = [days(each) for each in periods.split(",")]

    found = notice(FileDates(column, sorted({start for start, _ in ends}), "End", ends))

    assert (found and found.end_is_excluded) is excluded


@pytest.mark.parametrize(
    ("period", "dates", "found"),
    [
        ("week", "03-02 03-03 03-04", "day"),
        ("week", "03-08 03-09 03-16", None),
        ("week", "01-01 02-01 03-01", "month"),
        ("month", "03-02 03-09 03-16", "week"),
        ("month", "01-01 04-01 07-01", None),
        ("month", "01-05 01-20 02-11", None),
    ],
)
def test_dates_that_contradict_the_setting(period, dates, found):
    assert other_spacing(period, days(dates)) == found
