"""Where a report could be silently wrong."""

from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pytest

from bundlekit.errors import Question, ReportError
from bundlekit.reports.ranges import EarlierRange, ReportCalendar

SPEND = "date,currency,cost"


def rows(report):
    return report.to_polars().rows()


def daily(first, last, *values):
    start, end = date.fromisoformat(first), date.fromisoformat(last)
    return [",".join(map(str, (start + timedelta(at), *values))) for at in range((end - start).days + 1)]


def test_a_ratio_comes_from_the_sums_and_names_a_source_that_has_only_one_side(project, add):
    add("search", f"{SPEND},conversion_value", "2026-03-02,EUR,10,50")
    add("video", SPEND, "2026-03-02,EUR,90")
    asked = {"datastreams": ["search", "video"], "by": "datastream", "show": "roas", "currency": "EUR"}

    report = project.report(**asked)

    assert (rows(report), report.total) == ([("search", 5), ("video", None)], {"roas": Decimal("0.5")})
    assert report.notes == ["roas includes video, with no conversion_value, which counts as 0 there."]


def test_a_filter_on_the_kind_of_transactions_leaves_the_spend_beside_them(project, add):
    add("ads", SPEND, "2026-03-02,EUR,10")
    add("paid", "date,currency,amount,kind", "2026-03-02,EUR,5000,payment", "2026-03-02,EUR,-5000,payout")

    report = project.report(datastreams=["ads", "paid"], filters="kind = 'payment'")

    assert (report.total, report.notes) == ({"cost": 10, "amount": 50}, [])


def test_a_filter_that_would_leave_a_country_out_of_only_a_part_of_the_cost_stops(project, add):
    add("ads", f"{SPEND},country", "2026-03-02,EUR,10,DE", "2026-03-02,EUR,20,US")
    add("print", SPEND, "2026-03-02,EUR,100")
    add("visits", "date,clicks", "2026-03-02,7")

    def cost(*filters):
        return project.report(datastreams=["ads", "print", "visits"], show="cost", filters=filters).total["cost"]

    for condition in ("country <> 'US'", "country = 'DE'"):
        with pytest.raises(ReportError, match="reads country, which print lacks"):
            cost(condition)
        assert cost(f"{condition} OR datastream = 'print'") == 110
        assert cost(condition, "datastream <> 'print'") == 10
    with pytest.raises(ReportError, match="There is no account_name in ads"):
        cost("account_name = 'Acme'")


@pytest.mark.parametrize("others", [[], ["new"]])
@pytest.mark.parametrize("condition", ["campaign_id <> 'Brand'", "NOT campaign_id = 'Brand'", "campaign_id = 'Bikes'"])
def test_a_filter_on_a_field_that_no_datastream_has_stops(project, add, others, condition):
    add("ads", "date,campaign_name,cost", "2026-03-02,Brand,10", "2026-03-02,Bikes,20")
    project.add("new", mapping={"date": "Day", "cost": "Cost"})
    asked = {"datastreams": ["ads", *others]}

    with pytest.raises(ReportError, match=r"There is no campaign_id in ads.*Closest: 'campaign_name'"):
        project.report(**asked, filters=condition)
    assert project.report(**asked, filters=condition.replace("_id", "_name")).total == {"cost": 20}


@pytest.mark.parametrize(
    "other", [("date,country,cost", "2026-01-05,US,5"), ("date,country,quantity", "2026-03-02,US,5")]
)
def test_a_filter_stops_if_only_a_datastream_that_gives_no_figure_has_its_field(project, add, other):
    add("ads", "date,cost", "2026-03-02,10")
    add("other", *other)
    asked = {"datastreams": ["ads", "other"], "show": "cost", "start": "2026-03-01", "end": "2026-03-31"}

    with pytest.raises(ReportError, match="reads country, which ads lacks"):
        project.report(**asked, filters="country <> 'US'")
    assert project.report(**asked, filters="country <> 'US' OR datastream = 'ads'").total == {"cost": 10}


@pytest.mark.parametrize("days", [["03-15"], ["01-15", "02-16", "03-13"], ["02-01", "03-01"]])
@pytest.mark.parametrize(("period", "fee"), [("month", 70), ("day", 0)])
def test_a_months_fee_among_the_cost_stops_a_report_on_a_week(project, add, days, period, fee):
    add("ads", "date,cost,clicks", *daily("2026-03-01", "2026-03-31", 5, 1))
    for day in days:
        agency = add("agency", "date,cost", f"2026-{day},310", file=f"{day}.csv")
    asked = {"datastreams": ["ads", "agency"], "show": "cost"}
    assert project.report(**asked, start="2026-03-01", end="2026-03-31").total == {"cost": 31 * 5 + 310}

    with pytest.raises(ReportError, match=f"agency has its cost on a single day of a month, such as 2026-{days[-1]}"):
        project.report(**asked, start="2026-03-02", end="2026-03-08")
    agency.configure(period=period)

    assert project.report(**asked, start="2026-03-02", end="2026-03-08").total == {"cost": 7 * 5 + fee}


def test_single_days_that_show_no_sign_of_months_count_as_days(project, add):
    add("ads", "date,cost,clicks", *daily("2026-03-01", "2026-03-31", 5, 1))
    add("first export", "date,cost,clicks", "2026-03-02,1,1")
    add("by day", "Day,Cost", "2026-03-03,2", mapping={"date": "Day", "cost": "Cost"})
    add("fairs", "date,cost", "2026-03-04,4", "2026-03-20,100")
    answered = add("answered", "date,cost", "2026-02-01,100", "2026-03-01,8", "2026-04-01,100")
    answered.answer(next(one for one in answered.questions()[0].answers if one.kind == "daily"))
    names = ["ads", "first export", "by day", "fairs", "answered"]

    assert project.report(datastreams=names, show="cost", start="2026-03-01", end="2026-03-07").total == {"cost": 50}


def test_a_filter_on_a_field_that_only_later_files_have_stops(project, add):
    add("ads", "Day,Campaign,Impr.,Cost", "2026-03-02,Brand,1,10.00", preset="google_ads")
    add("ads", "Day,Account name,Campaign,Impr.,Cost", "2026-03-09,Acme,Brand,1,20.00")

    def cost(*filters, **days):
        return project.report(datastreams="ads", show="cost", filters=filters, **days).total["cost"]

    with pytest.raises(ReportError, match="which only some files of ads have"):
        cost("account_name = 'Acme'")
    assert cost("account_name = 'Acme' OR account_name IS NULL") == 30
    assert cost("account_name = 'Acme'", "account_name IS NOT NULL") == 20
    assert cost("account_name = 'Acme'", start="2026-03-09") == 20


def test_money_without_a_currency_is_not_added_to_money_with_one(project, add):
    add("a", SPEND, "2026-03-02,EUR,10")
    add("b", "date,cost", "2026-03-02,20")
    add("c", "date,clicks", "2026-03-02,5")
    add("d", "date,amount", "2026-03-02,500")

    assert rows(project.report(datastreams="b")) == [(20,)]
    assert rows(project.report(datastreams=["a", "c"], show="cpc")) == [("EUR", 2)]
    for names in (["a", "b"], ["d"]):
        with pytest.raises(ReportError, match=f"{names[-1]} has money with no currency"):
            project.report(datastreams=names)


def test_a_decimal_that_is_not_converted_is_named(ads, add):
    ads.configure(fields={"fee": "decimal"})
    add("fees", "date,currency,fee", "2026-03-06,USD,5")

    assert "give that field the type money" in ads.report(datastreams="fees", currency="EUR").notes[0]


def test_a_datastream_that_is_reached_twice_stops(ads):
    with pytest.raises(ReportError, match="takes google through both all_ads and google"):
        ads.report(datastreams=["all_ads", "google"])


def test_a_cost_that_two_datastreams_report_stops(project, add):
    add("google", "Day,Campaign,Currency code,Cost,Impr.", "2026-03-02,Brand,EUR,10,500", preset="google_ads")
    header, mapping = "Date,Session campaign,Sessions,Ads cost,Total revenue", {"currency": "='EUR'"}
    ga4 = add("ga4", header, "20260302,Brand,9,9.80,70", preset="ga4", mapping=mapping)
    with pytest.raises(ReportError, match="ga4 and google both report the cost of 2026-03-02") as raised:
        project.report(datastreams=["google", "ga4"], show="roas")

    ga4.configure(**{raised.value.remedies[0].setting: ""})

    assert project.report(datastreams=["google", "ga4"], show="roas").total == {"roas": 7}


def test_one_accounts_two_exports_stop_but_equal_budgets_do_not(project, add):
    varying = ["2026-03-02,EUR,10.11", "2026-03-03,EUR,12.40", "2026-03-04,EUR,9.95"]
    for name in ("campaigns", "countries"):
        add(name, SPEND, *varying)
        add(f"flat {name}", SPEND, *daily("2026-03-02", "2026-03-08", "EUR", 50))

    with pytest.raises(ReportError, match="their daily sums are the same"):
        project.report(datastreams=["campaigns", "countries"])
    assert project.report(datastreams=["flat campaigns", "flat countries"]).total == {"cost": 700}


@pytest.mark.parametrize(
    ("costs", "total"), [(("10.11", "12.40", "9.95"), None), (("10.11", "12.41", "9.90"), "364.88")]
)
def test_an_account_in_old_downloads_and_in_a_datastream_of_many_accounts_stops(project, add, costs, total):
    header, days = "Day,Campaign,Currency code,Impr.,Cost", ("2026-03-02", "2026-03-03", "2026-03-04")
    add(
        "old",
        header,
        *(f"{day},Brand,EUR,1,{cost}" for day, cost in zip(days, costs, strict=True)),
        preset="google_ads",
    )
    first = (
        f"{day},Brand,EUR,1,{cost},111-222-3333" for day, cost in zip(days, ("10.11", "12.40", "9.95"), strict=True)
    )
    second = (f"{day},Brand,EUR,1,100.00,444-555-6666" for day in days)
    add("new", f"{header},Customer ID", *first, *second, preset="google_ads")
    asked = {"datastreams": ["old", "new"], "show": "cost"}

    if total:
        assert project.report(**asked).total == {"cost": Decimal(total)}
    else:
        with pytest.raises(ReportError, match="old and new both have the cost of 'Brand'"):
            project.report(**asked)
        without = "datastream = 'old' OR account_id <> '111-222-3333'"
        assert project.report(**asked, filters=without).total == {"cost": Decimal("332.46")}


def test_a_file_without_dates_is_taken_whole_or_not_at_all(project, add):
    add("a", "campaign_name,cost", "Brand,310", collect={"start": "2026-03-01", "end": "2026-03-31"})

    assert rows(project.report(datastreams="a", by="month")) == [(date(2026, 3, 1), 310)]
    for cut in ({"by": "week"}, {"end": "2026-03-07"}, {"start": "2026-03-08"}):
        with pytest.raises(ReportError, match="has no dates, so it can't be reported"):
            project.report(datastreams="a", **cut)


def test_an_edited_sheet_is_asked_about_and_then_replaces_the_old(ads, add):
    products = add("products", "Campaign,Product line", "DE_Brand,Other", "US_Tents,Tents")
    with pytest.raises(Question) as raised:
        ads.report("weekly", by="product")

    products.answer(next(one for one in raised.value.answers if one.kind == "newer"))

    assert rows(ads.report("weekly", by="product", show="cost")) == [("Other", 50), ("Tents", 100), (None, 170)]


def test_a_key_with_two_results_stops_and_names_both_rows(ads, add):
    ads["products"].configure(write={"strategy": "overwrite"})
    add("products", "Campaign,Product line", "a,Bikes", "b,Tents", "B ,Tents", " A,Boots", file="v2.csv")

    with pytest.raises(ReportError, match=r"'Bikes' in row 2 of v2\.csv and 'Boots' in row 5 of v2\.csv\. Correct"):
        ads.report("weekly", by="product")


def test_a_lookup_reads_a_mapped_sheet_and_names_a_column_that_it_lacks(ads):
    before = rows(ads.report("weekly", by="product"))
    ads["products"].configure(mapping={"campaign_name": "Campaign"})
    assert rows(ads.report("weekly", by="product")) == before

    ads.configure(**{"dimensions.product": "LOOKUP(campaign_name, 'products', 'Campaign', 'Product')"})
    with pytest.raises(ReportError, match="Closest: 'Product line'"):
        ads.report("weekly", by="product")


def test_a_report_in_a_workspace_takes_nothing_of_another(ads):
    ads.configure(workspaces={"agency": {}, "acme": {"parent": "agency"}, "globex": {"parent": "agency"}}, reports=None)
    ads.remove("all_ads")
    for name, home in {"google": "acme", "meta": "globex", "products": "globex"}.items():
        ads[name].configure(workspace=home)
    both = {"datastreams": ["google", "meta"], "show": "clicks"}

    assert rows(ads.report(**both, by="workspace")) == [("acme", 30), ("globex", 50)]
    assert ads.report(**both).total == ads.report(**both, workspace="agency").total == {"clicks": 80}
    for settings, message in [
        (both | {"workspace": "acme"}, "meta is in the workspace globex"),
        ({"datastreams": "google", "by": "product"}, "LOOKUP reads products of the workspace globex"),
    ]:
        with pytest.raises(ReportError, match=message):
            ads.report(**settings)


@pytest.mark.parametrize("condition", ["account_name = 'Acme'", "campaign_name LIKE 'A%'"])
def test_one_clients_workbook_does_not_name_another(project, add, tmp_path, condition):
    header = "date,account_name,campaign_name,cost"
    add("ads", header, *daily("2026-03-02", "2026-03-06", "Acme", "Anvils", 1), file="acme.csv")
    add("ads", header, "2026-03-09,Globex,Gadgets,1", file="globex.csv")
    add("sheet", "Campaign,Line", "Other,Other")
    project.configure(dimensions={"line": "LOOKUP(campaign_name, 'sheet', 'Campaign', 'Line')"})

    report = project.report(datastreams="ads", by="line", filters=condition)

    book = openpyxl.load_workbook(report.export(tmp_path / "acme.xlsx"))
    text = str([list(sheet.values) for sheet in book]).casefold()
    assert report.notes[0] == "ads (Acme) lacks 2026-03-07 to 2026-03-09."
    assert ("anvils" in text, "globex" in text, "gadgets" in text) == (True, False, False)


@pytest.mark.parametrize(("field", "value"), [("cost", "9" * 20), ("cost", "9" * 29), ("clicks", 2**63 - 1)])
def test_a_sum_that_is_too_large_stops(project, add, field, value):
    add("a", f"date,campaign_name,{field}", *(f"2026-03-02,c{at},{value}" for at in range(4)))

    for by in ([], ["campaign_name"]):
        with pytest.raises(ReportError, match="too large"):
            project.report(datastreams="a", by=by).total  # noqa: B018


def test_months_meet_months_and_unequal_weeks_show_no_change(project, add):
    add("a", "date,clicks", *daily("2026-02-01", "2026-02-28", 1), *daily("2026-03-01", "2026-03-31", 2))

    report = project.report(datastreams="a", by="week", start="2026-03-01", end="2026-03-31", compare="previous")

    assert [row[1:] for row in rows(report)] == [(2, 1, 1), *[(14, 7, 1)] * 3, (14, 6, None), (4, None, None)]
    assert report.total == {"clicks": 62, "clicks_previous": 28, "clicks_change": round(Decimal(34) / 28, 9)}
    assert "The range has 31 days, and 2026-02-01 to 2026-02-28 has 28." in report.notes
    assert report.polars_rows({"week": "2026-03-23"}, previous=True)["day"].min() == date(2026, 2, 23)


def test_a_change_comes_with_the_days_that_are_lacking(project, add):
    add("whole", "date,clicks", *daily("2026-03-02", "2026-03-15", 1))
    add("late", "date,clicks", *daily("2026-03-05", "2026-03-15", 1))

    report = project.report(datastreams=["whole", "late"], by="datastream", start="2026-03-09", compare="previous")

    assert rows(report) == [("late", 7, 4, Decimal("0.75")), ("whole", 7, 7, 0)]
    assert report.notes == [
        "late lacks 2026-03-02 to 2026-03-04.",
        "A part of the change may come from the days that are lacking.",
    ]


@pytest.mark.parametrize(
    ("asked", "compare", "by_week", "expected"),
    [
        ("2026-03-09 2026-03-15", "previous", True, "2026-03-02 2026-03-08"),
        ("2026-01-01 2026-03-31", "previous", False, "2025-10-01 2025-12-31"),
        ("2026-02-01 2026-02-28", "previous", False, "2026-01-01 2026-01-31"),
        ("2025-02-01 2025-02-28", "year", False, "2024-02-01 2024-02-29"),
        ("2025-12-29 2026-01-04", "year", True, "2024-12-30 2025-01-05"),
    ],
)
def test_the_earlier_range(asked, compare, by_week, expected):
    days = tuple(map(date.fromisoformat, asked.split()))

    assert " ".join(map(str, EarlierRange.of(days, compare, by_week=by_week).range)) == expected


@pytest.mark.parametrize(
    ("start", "text", "expected"),
    [
        ("monday", "last 2 weeks", "2025-12-15 2025-12-28"),
        ("sunday", "last week", "2025-12-21 2025-12-27"),
        ("monday", "last quarter", "2025-10-01 2025-12-31"),
        ("monday", "this week", "2025-12-29 2026-01-02"),
        ("monday", "last 3 days", "2025-12-30 2026-01-01"),
    ],
)
def test_a_relative_range_has_whole_periods(start, text, expected):
    assert " ".join(map(str, ReportCalendar(start).relative_range(text, date(2026, 1, 2)))) == expected


def test_amounts_have_the_currency_that_their_formula_writes_out(project, add):
    add("till", "Day,Takings", "2026-03-02,1500", mapping={"date": "Day", "amount": "=TO_MINOR_UNITS(Takings, 'JPY')"})

    report = project.report(datastreams="till")

    assert rows(report) == [("JPY", 1500)]
    assert report.rows()[["amount", "currency"]].values.tolist() == [[1500, "JPY"]]


def test_a_bundle_counts_with_its_own_rules_and_by_the_days_of_its_rows(project, add):
    add("a", f"{SPEND},country", "2026-03-31,EUR,10,DE", "2026-03-31,EUR,20,US", collect={"created": "2026-04-01"})
    rules = {
        "filters": ["country = 'DE'"],
        "mapping": {"currency": "='CHF'", "date": "=DATE_SUB(date, INTERVAL 1 DAY)"},
    }
    project.add("all", bundle={"datastreams": ["a"], "match": "created_date"}, **rules)

    report = project.report(datastreams="all", by="date", start="2026-03-01", end="2026-03-31")

    assert rows(report) == [(date(2026, 3, 30), "CHF", 10)]
    assert len(report.rows(date="2026-03-30")) == 1


def test_a_timestamp_counts_on_its_day_in_the_projects_zone(project, add):
    project.configure(timezone="Asia/Tokyo", dimensions={"hour": "HOUR(timestamp)"})
    add("shop", "timestamp,quantity", "2026-03-31T14:30:00Z,1", "2026-03-31T15:30:00Z,2")

    assert rows(project.report(datastreams="shop", by=["month", "hour"])) == [
        (date(2026, 3, 1), 23, 1),
        (date(2026, 4, 1), 0, 2),
    ]
