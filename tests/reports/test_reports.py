from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from bundlekit.errors import ReportError, SettingsError, UsageError

MARCH_2, MARCH_9 = date(2026, 3, 2), date(2026, 3, 9)


def rows(report):
    return report.to_polars().rows()


def test_a_report_groups_converts_and_divides_sums(ads):
    report = ads.report("weekly")

    assert report.to_polars().columns == ["week", "market", "cost", "clicks", "cpc"]
    assert rows(report) == [
        (MARCH_2, "DE", 30, 10, 3),
        (MARCH_2, "FR", 30, 0, None),
        (MARCH_2, "US", 120, 20, 6),
        (MARCH_9, "DE", 40, 20, 2),
        (MARCH_9, "US", 100, 30, Decimal("3.333333333")),
    ]
    assert report.total == {"cost": 320, "clicks": 80, "cpc": 4}
    assert all(isinstance(value, Decimal) for value in report.total.values())
    assert report.to_pandas()["cost"].sum() == 320.0
    assert report.polars_rates().rows() == [
        (date(2026, 3, 6), "EUR", "USD", Decimal("1.25")),
        (MARCH_9, "EUR", "USD", Decimal("1.6")),
    ]
    assert report.notes == [
        "The week of 2026-03-02 has only 3 of its 7 days in the range.",
        "The week of 2026-03-09 has only 1 of its 7 days in the range.",
    ]
    assert repr(report).splitlines()[8].split() == ["Total", "320.00", "80", "4.00"]


def test_a_cross_rate_goes_through_the_base(ads):
    assert ads.report("weekly", currency="gbp").total["cost"] == Decimal("0.8") * 180 + Decimal("0.9") * 140


def test_without_a_currency_currencies_stay_apart(ads):
    report = ads.report("weekly", by=[], currency="")

    assert rows(report) == [("EUR", 100, 30, Decimal("3.333333333")), ("USD", 310, 50, Decimal("6.2"))]
    assert (report.total["clicks"], report.total["cost (USD)"]) == (80, 310)
    with pytest.raises(ReportError, match="several currencies"):
        report.total["cost"]


def test_a_lookup_ignores_case_and_spaces_and_lists_what_it_lacks(ads):
    report = ads.report("weekly", by="product", show="cost")

    assert rows(report) == [("Bikes", 140), ("Brand", 80), (None, 100)]
    assert report.polars_unknown_values().rows() == [("products", "Campaign", "Product line", "US_Tents", 1, True)]
    assert report.notes == ["products has no Product line for 1 value: 'US_Tents'."]

    bikes = ads.report("weekly", by=[], show="cost", filters="product = 'Bikes'")
    assert bikes.notes == ["The filters leave out the rows of 1 value for which products has no Product line."]


def test_metrics_take_sums_of_row_formulas_and_other_metrics(ads):
    metrics = {
        "de_cost": "SUM(IF(market = 'DE', cost, 0))",
        "de_share": "de_cost / cost",
        "lines": "SUM(1)",
        "dear_clicks": "SUM(IF(cost > 50, clicks, 0))",
    }
    ads.configure(metrics=metrics, formats={"de_share": "percent"})

    summed_first = ads.report("weekly", show=["de_cost", "de_share", "lines"])
    by_row = ads.report("weekly", show=list(metrics))

    assert by_row.total == {"de_cost": 70, "de_share": Decimal("0.21875"), "lines": 8, "dear_clicks": 40}
    assert rows(summed_first) == [row[:-1] for row in rows(by_row)]
    assert by_row.formats == {"de_cost": "money", "de_share": "percent", "lines": "count", "dear_clicks": "count"}


def test_the_rows_behind_a_figure_add_up_to_it(ads):
    report = ads.report("weekly")
    ads["meta"].delete(ads["meta"].files()["id"].tolist())

    behind = report.rows(week="2026-03-02", market="US")

    assert behind[["cost", "currency", "original_cost", "original_currency", "dt_file", "dt_row"]].values.tolist() == [
        [100.0, "EUR", 125.0, "USD", "meta.csv", 2],
        [20.0, "EUR", 25.0, "USD", "meta.csv", 3],
    ]
    assert len(report.rows()) == 8
    assert report.rows(country="DE", datastream="google")["dt_row"].tolist() == [2, 3]
    with pytest.raises(UsageError, match="can't be chosen by 'markt'"):
        report.rows(markt="DE")


def test_empty_values_are_a_group_and_a_filter_says_that_it_drops_them(ads):
    by_country = ads.report("weekly", by="country", show="cost")
    assert rows(by_country) == [("DE", 30), ("FR", 30), ("US", 220), (None, 40)]
    assert by_country.rows(country=None)["dt_row"].tolist() == [5]

    report = ads.report("weekly", by=[], filters="country <> 'US'")
    assert report.total["cost"] == 60
    assert "also leaves out 1 row in which its value is empty" in report.notes[0]
    assert ads.report("weekly", filters=report.notes[0].split("`")[3]).total["cost"] == 100


@pytest.mark.parametrize(
    ("start", "weeks"), [("monday", ["2025-12-22", "2025-12-29"]), ("sunday", ["2025-12-28", "2026-01-04"])]
)
def test_a_week_crosses_the_end_of_a_year(project, add, start, weeks):
    add("a", "date,clicks", "2025-12-28,1", "2025-12-31,2", "2026-01-01,4", "2026-01-04,8")
    project.configure(week_start=start)

    found = project.report(datastreams="a", by="week").to_polars()

    assert found["week"].cast(pl.String).to_list() == weeks
    assert found["clicks"].to_list() == ([1, 14] if start == "monday" else [7, 8])


def test_amounts_are_in_whole_units_of_their_currency(project, add):
    add("shop", "date,currency,amount", "2026-03-02,JPY,1500", "2026-03-02,KWD,1500", "2026-03-02,EUR,1500")
    add("fx", "date,base_currency,currency,exchange_rate", "2026-03-02,EUR,JPY,150", "2026-03-02,KWD,EUR,3")
    project.configure(rates="fx")

    assert rows(project.report(datastreams="shop")) == [("EUR", 15), ("JPY", 1500), ("KWD", Decimal("1.5"))]
    assert project.report(datastreams="shop", currency="EUR").total == {"amount": Decimal("29.5")}


def test_a_monthly_budget_is_spread_and_converted(ads, add):
    ads.configure(fields={"budget": "money"}, metrics={"pacing": "cost / budget", "left": "budget - cost"})
    budgets = add(
        "budgets", "date,campaign_name,currency,budget", "2026-03-01,US_all,USD,6200", "2026-03-01,NL_all,EUR,31"
    )
    asked = {"datastreams": ["all_ads", "budgets"], "by": "market", "show": ["pacing", "left"], "end": "2026-03-09"}
    for cut in ({"start": "2026-03-09"}, {"start": "2026-03-01"}, {"by": "week", "end": "2026-03-31"}):
        with pytest.raises(ReportError, match=r"on a single day of a month.*period: month"):
            ads.report("weekly", **asked | cut)

    budgets.configure(period="month")

    assert rows(ads.report("weekly", start="2026-03-09", **asked)) == [
        ("DE", None, -40),
        ("NL", None, 1),
        ("US", Decimal("0.8"), 25),
    ]


def test_a_workbook_has_dates_formats_a_total_and_its_story(ads, tmp_path):
    report = ads.report("weekly", by=["week", "product"], show=["cost", "clicks", "cpc"])

    book = openpyxl.load_workbook(report.export(tmp_path / "march.xlsx"))

    assert book.sheetnames == ["weekly", "About", "Rates", "Unknown values"]
    sheet = book["weekly"]
    assert sheet.freeze_panes == "A2"
    assert [cell.value for cell in sheet[2]] == [datetime(2026, 3, 2), "Bikes", 140, 25, 5.6]
    assert [cell.number_format for cell in sheet[2]][2:] == ['#,##0.00 "EUR"', "#,##0", '#,##0.00 "EUR"']
    assert [cell.value for cell in sheet[sheet.max_row]] == ["Total", None, 320, 80, 4]
    about = list(book["About"].values)
    assert {("cpc", "cost / clicks"), ("Currency", "EUR"), *(("Note", note) for note in report.notes)} <= set(about)
    assert pl.read_parquet(report.export(tmp_path / "march.parquet")).equals(report.to_polars())
    assert report.export(tmp_path / "march.csv").read_text().splitlines()[1] == "2026-03-02,Bikes,140,25,5.6"


def test_charts_go_over_time_or_by_group(ads):
    assert repr(ads.report("weekly").chart()) == "<Chart: cost by week>"
    assert len(ads.report("weekly").chart("cpc").axes[0].lines) == 2
    bars = ads.report("weekly", by="market", currency="").chart()
    assert [axes.get_title("left") for axes in bars.axes] == ["cost by market (EUR)", "cost by market (USD)"]


def test_a_range_without_rows_gives_columns_and_says_what_it_lacks(ads):
    report = ads.report("weekly", start="2026-04-06", end="2026-04-12")

    assert report.to_polars().schema == ads.report("weekly").to_polars().schema
    assert (rows(report), report.total["cost"], len(report.rows())) == ([], None, 0)
    assert report.notes == [f"{name} lacks 2026-04-06 to 2026-04-12." for name in ("google", "meta")]


def test_a_renaming_follows_into_reports_rates_and_lookups(ads):
    ads.add_report("weekly", by=["product"], filters=["datastream IN ('google', 'meta') AND country <> 'meta'"])
    before = rows(ads.report("weekly"))

    for name in ("fx", "products", "all_ads", "meta"):
        ads.rename(name, f"{name}'s")

    assert rows(ads.report("weekly")) == before
    assert ads.settings.reports["weekly"].filters == ("datastream IN ('google', 'meta''s') AND country <> 'meta'",)


@pytest.mark.parametrize("name", ["fx", "products", "all_ads"])
def test_a_datastream_in_use_is_not_removed(ads, name):
    with pytest.raises(SettingsError, match=f"{name} can't be removed while"):
        ads.remove(name)

    assert name in ads


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": {"a": "b + cost", "b": "a / 2"}}, "metrics.b: The metrics make a circle: a needs b needs a"),
        ({"dimensions.a": "=CONCAT(a, 'x')"}, "circle: a needs a"),
        ({"metrics": {"a": "cots / clicks"}}, "no field, dimension or metric 'cots'. Closest: 'cost'"),
        ({"metrics": {"a": "AVG(cost)"}}, "Divide two sums"),
        ({"metrics": {"a": "country"}}, "country has no sum"),
        ({"dimensions.a": "=cpc"}, "cpc is a metric"),
        ({"dimensions.country": "=UPPER(country)"}, "country is a field already"),
        ({"dimensions.a": "=LOOKUP(country, 'product', 'a', 'b')"}, "Closest: 'products'"),
        ({"reports.x": {"datastreams": "google", "by": ["weak"]}}, r"reports.x.by\[1\].*Closest: 'week'"),
        ({"reports.x": {"datastreams": "google", "currency": "EURO"}}, "not a currency. Closest: 'EUR'"),
        ({"reports.x": {"datastreams": "google", "date_range": "lately"}}, "not a relative range"),
    ],
)
def test_wrong_settings_are_refused_with_what_to_do(project, settings, message):
    for name in ("google", "products"):
        project.add(name)

    with pytest.raises(SettingsError, match=message):
        project.configure(**settings)


def test_wrong_arguments_are_named(ads):
    for arguments, message in [
        ({"name": "weakly"}, "Closest: 'weekly'"),
        ({"name": "weekly", "group_by": "week"}, "no setting 'group_by'"),
        ({"name": "weekly", "compare": "last"}, "'previous' or 'year'"),
        ({"name": "weekly", "show": ["roas"]}, "no conversion_value in all_ads, which roas needs"),
        ({"name": "weekly", "by": ["cost"]}, "Put it in `show`"),
        ({"name": "weekly", "filters": ["campaign_name > 5"]}, "fails on a row of google.*Not a number"),
        ({"name": "weekly", "date_range": "last week", "start": "2026-03-01"}, "either"),
    ]:
        with pytest.raises((UsageError, ReportError), match=message):
            ads.report(**arguments)
