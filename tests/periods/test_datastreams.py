"""Rows of a week or a month, from the file to bundles and tables."""

import sqlite3
from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest

from bundlekit.errors import MappingError, Question, SettingsError, WriteError

MAPPING = {"date": "Date", "campaign_name": "Campaign", "cost": "Cost"}

LINKEDIN = (
    "Campaign Performance Report (in UTC)",
    '"Report Start: February 15, 2026, 12:00 AM"',
    '"Report End: March 20, 2026, 11:59 PM"',
    "",
    "Start Date (in UTC),Account Name,Campaign Name,Campaign End Date,Total Spent,Clicks,Campaign Group ID",
    "2/15/2026,Acme,Brand,12/31/2026,140.00,14,1",
    "3/1/2026,Acme,Brand,12/31/2026,200.00,20,1",
)
MICROSOFT = (
    '"Report Name: Campaigns"',
    '"Report Time: 2/15/2026,3/20/2026"',
    '"Report Aggregation: Monthly"',
    "",
    '"TimePeriod","AccountName","CampaignName","Spend","Clicks"',
    '"2026-02-01","Acme","Brand","140.00","14"',
    '"2026-03-01","Acme","Brand","200.00","20"',
)
META = (
    "Reporting starts,Reporting ends,Campaign name,Ends,Amount spent (EUR),Link clicks",
    "2026-02-15,2026-02-28,Brand,2026-12-31,140.00,14",
    "2026-03-01,2026-03-20,Brand,2026-12-31,200.00,20",
)
GOOGLE = (
    "Campaign report",
    '"February 15, 2026 - March 20, 2026"',
    "Week,Campaign,Currency code,Cost,Clicks",
    "2026-02-09,Brand,EUR,10.00,1",
    *(f"{date(2026, 2, 16) + timedelta(weeks=week)},Brand,EUR,70.00,7" for week in range(4)),
    "2026-03-16,Brand,EUR,50.00,5",
)
GOOGLE_MONTHS = (
    *GOOGLE[:2],
    "Month,Campaign,Cost,Clicks",
    "February 2026,Brand,140.00,14",
    "March 2026,Brand,200.00,20",
)


def days(first, last):
    first, last = date.fromisoformat(first), date.fromisoformat(last)
    return [first + timedelta(at) for at in range((last - first).days + 1)]


def costs(rows):
    return dict(rows.lazy().group_by("date").agg(pl.col("cost").sum()).sort("date").collect().rows())


def question_of(call):
    with pytest.raises(Question, match="more than a day") as asked:
        call()
    return asked.value


@pytest.fixture
def ads(project):
    """Add the datastream `ads`, and return it with a function that fetches its rows."""

    def add(**settings):
        stream, bundle = project.add("ads", **settings), project.add("all", bundle={"datastreams": ["ads"]})
        return stream, lambda start="2026-01-01", end="2026-12-31": bundle.fetch(start, end).to_polars()

    return add


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        (LINKEDIN, {"preset": "linkedin_ads"}),
        (MICROSOFT, {"preset": "microsoft_ads"}),
        (META, {"preset": "meta_ads"}),
        (GOOGLE, {"preset": "google_ads", "mapping": {"date": "Week"}}),
        (GOOGLE, {"preset": "google_ads"}),
        (GOOGLE_MONTHS, {"preset": "google_ads", "errors": "skip"}),
    ],
    ids=["linkedin", "microsoft", "meta", "google-mapped", "google-weeks", "google-months"],
)
def test_an_export_by_week_or_month_asks_and_is_then_spread_over_its_range(ads, csv, lines, settings):
    stream, fetch = ads(**settings)
    stream.collect(csv(*lines))
    truth = dict.fromkeys(days("2026-02-15", "2026-03-20"), 10)

    question_of(stream.process)
    answer = question_of(lambda: fetch("2026-03-18", "2026-03-19")).answers[0]
    stream.answer(answer)

    assert answer.kind == "spread"
    assert costs(fetch()) == truth
    assert fetch("2026-03-18", "2026-03-19").select("cost", "clicks").rows() == [(10, 1)] * 2
    stream.process()
    assert costs(stream.scan()) == truth


def test_a_budget_sheet_of_months_is_spread_to_the_cent_and_asks_no_more(ads, csv):
    stream, fetch = ads(mapping=MAPPING, period="month")
    stream.collect(csv("Date,Campaign,Cost", "2026-02,Brand,1000", "2026-03,Brand,1000"))
    stream.collect(csv("Date,Campaign,Cost", "2026-04-01,Brand,1000"))
    stream.process()

    march = costs(fetch("2026-03-01", "2026-03-31"))

    assert list(march.values()) == [Decimal("32.26")] * 25 + [Decimal("32.25")] * 6
    assert sum(costs(stream.scan()).values()) == 3000
    assert set(stream.table(lineage=True)["dt_row"]) == {2, 3}


def test_a_given_range_cuts_a_period_and_a_later_export_replaces_it(ads, csv):
    stream, fetch = ads(mapping=MAPPING, period="week", overlap="newest")
    stream.collect(csv("Date,Campaign,Cost", "2026-03-02,Brand,30"), start="2026-03-02", end="2026-03-04")
    assert costs(fetch()) == dict.fromkeys(days("2026-03-02", "2026-03-04"), 10)

    stream.collect(csv("Date,Campaign,Cost", "2026-03-02,Brand,70"), start="2026-03-02", end="2026-03-08")
    stream.process()

    assert costs(fetch()) == costs(stream.scan()) == dict.fromkeys(days("2026-03-02", "2026-03-08"), 10)


def test_the_answer_that_rows_are_daily_keeps_them_on_their_dates(ads, csv):
    stream, fetch = ads(mapping=MAPPING)
    stream.collect(csv("Date,Campaign,Cost", "2026-03-02,Mail,7", "2026-03-09,Mail,7", "2026-03-16,Mail,7"))

    stream.answer(question_of(fetch).answers[-1])

    stream.collect(csv("Date,Campaign,Cost", "2026-04-06,Mail,7", "2026-04-13,Mail,7", "2026-04-20,Mail,7"))
    assert list(costs(fetch()).values()) == [7] * 6

    stream.collect(csv("Date,End date,Campaign,Cost", "2026-05-01,2026-05-31,Mail,31"))
    stream.answer(question_of(fetch).answers[0])
    assert list(costs(fetch()).values()) == [7] * 6 + [1] * 31


def test_a_monthly_file_among_daily_ones_is_spread_alone(ads, csv, project):
    stream, fetch = ads(preset="google_ads")
    stream.collect(csv("Day,Campaign,Cost", "2026-04-01,Brand,9"))
    stream.collect(csv(*GOOGLE_MONTHS))

    project["all"].answer(question_of(fetch).answers[0])

    assert costs(fetch()) == dict.fromkeys(days("2026-02-15", "2026-03-20"), 10) | {date(2026, 4, 1): 9}
    stream.take_back()
    question_of(fetch)


def test_daily_downloads_after_a_monthly_history_ask_once(ads, csv):
    stream, fetch = ads(preset="google_ads", period="month")
    stream.collect([csv(*GOOGLE_MONTHS), csv("Day,Campaign,Cost,Clicks", "2026-04-01,Brand,9,1")])
    (question,) = stream.questions()

    stream.answer(question.answers[0]).collect(csv("Day,Campaign,Cost,Clicks", "2026-04-02,Brand,8,1"))

    assert list(costs(fetch()).values()) == [10] * 34 + [9, 8]


@pytest.mark.parametrize(
    "lines",
    [
        ("Month,Campaign,Spend", "2026-02,Brand,28"),
        ("Week,Campaign,Spend", "2026-02-01,Brand,14", "2026-02-15,Brand,14"),
        ("Start date,End date,Campaign,Spend", "2026-02-01,2026-02-28,Brand,28"),
    ],
)
def test_a_proposal_maps_the_start_of_a_period_and_so_leads_to_the_question(ads, csv, lines):
    stream, fetch = ads()
    stream.collect(csv(*lines))

    stream.configure(**stream.suggest_mapping().settings).answer(question_of(fetch).answers[0])

    assert sum(costs(fetch("2026-02-01", "2026-02-14")).values()) == 14


def test_a_query_by_days_is_not_spread_and_a_whole_one_is(ads, project):
    sqlite3.connect(project.folder / "plan.db").close()
    query = "SELECT '2026-03-01' AS Date, 'Brand' AS Campaign, 31 AS Cost"
    connector = {"type": "sql", "url": "sqlite:///plan.db", "query": f"{query} WHERE Date BETWEEN :start AND :end"}
    stream, fetch = ads(mapping=MAPPING, period="month", connector=connector)
    stream.collect(start="2026-03-01", end="2026-03-31")
    with pytest.raises(WriteError, match="a part of a period"):
        fetch()

    stream.configure(**{"connector.query": query}).collect()

    assert list(costs(fetch()).values()) == [1] * 31


def test_an_answer_given_to_a_bundle_goes_to_its_member_and_spares_rows_by_day(ads, csv, project):
    stream, fetch = ads(preset="meta_ads")
    stream.collect(csv(*META))
    project["all"].answer(question_of(fetch).answers[0])

    stream.collect(csv(f"Day,{META[0]}", "2026-04-01,2026-04-01,2026-04-30,Brand,,9.00,1"))

    assert costs(fetch()) == dict.fromkeys(days("2026-02-15", "2026-03-20"), 10) | {date(2026, 4, 1): 9}


def test_a_bundle_of_columns_as_they_are_has_each_row_once(ads, csv, project):
    stream, _ = ads(preset="google_ads", period="week")
    stream.collect(csv(*GOOGLE))

    assert project["all"].fetch("2026-02-15", "2026-03-20", apply_mapping=False).rows == 6


def test_a_changed_period_changes_the_table(ads, csv):
    stream, _ = ads(mapping=MAPPING, period="day")
    stream.collect(csv("Date,Campaign,Cost", "2026-03-02,Brand,7"))
    stream.process()

    stream.configure(period="week").process()

    assert list(costs(stream.scan()).values()) == [1] * 7


@pytest.mark.parametrize(
    ("mapping", "header"),
    [
        ({**MAPPING, "date": "Day"}, "Day,Campaign,Cost"),
        ({"date": "Date", "amount": "=TO_MINOR_UNITS(Cost, 'EUR')"}, "Date,Campaign,Cost"),
        (
            {"timestamp": "Date", "transactionid": "Cost", "amount": "=TO_MINOR_UNITS(Cost, 'EUR')"},
            "Date,Campaign,Cost",
        ),
        ({"date": "Month", "campaign_name": "Campaign"}, "Month,Campaign,Cost"),
        ({}, "Date,Campaign,Cost"),
    ],
    ids=["days", "payments", "transactions", "no figures", "no mapping"],
)
def test_rows_that_are_not_figures_of_periods_ask_nothing(ads, csv, mapping, header):
    stream, _ = ads(mapping=mapping)
    stream.collect(csv(header, "2026-01-01,Rent,1", "2026-02-01,Rent,2", "2026-03-01,Rent,3"))

    stream.process()

    assert len(stream.table()) == 3


def test_metas_summary_row_does_not_make_its_daily_rows_periods(ads, csv):
    stream, fetch = ads(preset="meta_ads")
    daily = (f"{day},{day},Brand,,10.00,1" for day in days("2026-03-01", "2026-03-02"))
    stream.collect(csv(META[0], "2026-03-01,2026-03-02,,,25.00,3", *daily))

    assert list(costs(fetch()).values()) == [10, 10]


def test_a_daily_file_among_weekly_ones_asks(ads, csv):
    stream, fetch = ads(mapping=MAPPING, period="week")
    stream.collect(csv("Date,Campaign,Cost", *(f"{day},Brand,7" for day in days("2026-03-02", "2026-03-05"))))

    with pytest.raises(Question, match="seems to cover a day") as asked:
        fetch()
    stream.answer(asked.value.answers[0])

    assert list(costs(fetch()).values()) == [7] * 4


def test_a_bad_row_stops_every_day_of_its_period(ads, csv):
    stream, fetch = ads(mapping=MAPPING, period="week")
    stream.collect(csv("Date,Campaign,Cost", "2026-03-02,Brand,7", "2026-03-02,Video,seven", "2026-03-02,Mail,7"))

    with pytest.raises(MappingError, match="1 row of"):
        fetch("2026-03-05", "2026-03-05")


def test_rows_with_a_wrong_end_are_errors_and_the_others_count(ads, csv):
    stream, fetch = ads(mapping={**MAPPING, "date_end": "End"}, filters=["Campaign <> 'Old'"])
    lines = ("2026-03-01,2026-03-02,Brand,4", "2026-03-01,2026-02-01,Video,9", "2026-03-01,2026-02-01,Old,9")
    stream.collect(csv("Date,End,Campaign,Cost", *lines, "2026-03-03,,Brand,5"))
    with pytest.raises(WriteError, match=r"row 3.*ends before it starts"):
        stream.process()

    stream.configure(errors="skip")

    assert list(costs(fetch()).values()) == [2, 2, 5]
    assert len(stream.test_mapping().rows) == 3


def test_a_monthly_statement_with_one_booking_and_payments_for_a_month_ask_nothing(ads, csv):
    stream, _ = ads(mapping={"date": "Date", "amount": "=TO_MINOR_UNITS(Sum, 'EUR')"})
    stream.collect(csv("Monthly statement", "2026-03-01 - 2026-03-31", "Date,Text,Sum", "2026-03-01,Rent,-9"))
    stream.collect(csv("Date,End date,Text,Sum", "2026-04-01,2026-04-30,Rent,-9"))

    stream.process()

    assert stream.table()["amount"].tolist() == [-900, -900]


def test_a_large_file_is_spread_in_parts_that_add_up(ads, csv, monkeypatch):
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 20)
    stream, fetch = ads(mapping=MAPPING, period="week", filters=["Campaign <> 'c0'"])
    weeks = {"2026-03-05": 4, "2026-03-09": 7, "2026-03-16": 7}
    stream.collect(
        csv("Date,Campaign,Cost", *(f"{day},c{at},{cost}" for day, cost in weeks.items() for at in range(9)))
    )

    assert costs(fetch()) == dict.fromkeys(days("2026-03-05", "2026-03-22"), 8)


@pytest.mark.parametrize("mapping", [{}, {"timestamp": "At", "cost": "Cost"}])
def test_a_period_needs_a_date_field(project, mapping):
    with pytest.raises(SettingsError, match="needs a mapped date"):
        project.add("ads", mapping=mapping, period="week")
