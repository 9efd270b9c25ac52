"""A figure that sets one datastream against another is right or empty, whichever fields each of them lacks."""

from decimal import Decimal

import pytest

from bundlekit.errors import ReportError

ADS = "date,account_name,country,currency,cost"
BOTH = {"datastreams": ["ads", "budgets"], "show": ["cost", "budget", "pacing", "left"], "currency": "EUR"}
HALF = Decimal("0.5")


def rows(report):
    return report.to_polars().rows()


@pytest.fixture
def agency(project, add):
    """Acme spends in the US on 3 March, for which no rate is known. The budgets have no country."""
    project.configure(fields={"budget": "money"}, metrics={"pacing": "cost / budget", "left": "budget - cost"})
    days = ("2026-03-02", "2026-03-03")
    spent = (f"{day},{name},DE,EUR,10" for day in days for name in ("Acme", "Globex"))
    add("ads", ADS, *spent, "2026-03-03,Acme,US,USD,8", "2026-03-02,Globex,US,EUR,0")
    planned = (f"{day},{name},EUR,20" for day in days for name in ("Acme", "Globex"))
    add("budgets", "date,account_name,currency,budget", *planned)
    return project


@pytest.mark.parametrize("condition", ["country <> 'US'", "NOT country IN ('US')", "IFNULL(country, '') <> 'US'"])
def test_a_budget_is_empty_where_a_filter_that_it_lacks_leaves_out_spend(agency, condition):
    report = agency.report(**BOTH, by=["account_name", "day"], filters=condition)

    whole = (10, 20, HALF, 10)
    assert [row[2:] for row in rows(report)] == [whole, (10, None, None, None), whole, whole]
    assert report.subtotals("account_name").rows() == [("Acme", 20, None, None, None), ("Globex", 20, 40, HALF, 20)]
    assert report.total == {"cost": 40, "budget": None, "pacing": None, "left": None}
    assert report.notes[-1].startswith(f"budget, pacing, left are empty where `{condition}` leaves out rows, since")


@pytest.mark.parametrize(
    ("filters", "budget"),
    [
        (["country <> 'FR'", "currency = 'EUR'"], 80),
        (["country <> 'US' AND account_name = 'Globex'"], 40),
        (["country <> 'US' OR datastream = 'budgets'"], 80),
        (["country = 'DE' OR datastream = 'budgets'"], 80),
    ],
)
def test_a_budget_stays_if_that_filter_leaves_out_nothing_or_names_it(agency, filters, budget):
    report = agency.report(**BOTH, filters=filters)

    assert report.total == {"cost": budget / 2, "budget": budget, "pacing": HALF, "left": budget / 2}
    assert not any("empty" in note for note in report.notes)


def test_a_budget_that_a_filter_leaves_out_is_not_taken_for_zero(agency):
    report = agency.report(**BOTH, filters="country = 'DE'")

    assert report.total == {"cost": 40, "budget": None, "pacing": None, "left": None}
    assert "budgets has no country, so the filter `country = 'DE'` leaves out 4 rows of it." in report.notes


def test_a_dimension_that_no_budget_has_a_value_of_leaves_no_difference(agency):
    agency.configure(dimensions={"home": "IF(datastream = 'ads', country, NULL)"})
    asked = BOTH | {"show": ["cost", "left"], "end": "2026-03-02"}

    assert [row[-1] for row in rows(agency.report(**asked, by="home"))] == [None] * 3
    assert agency.report(**asked, filters="home = 'DE'").total == {"cost": 20, "left": None}


def test_an_empty_figure_has_no_change(agency):
    report = agency.report(**BOTH, filters="country <> 'US'", start="2026-03-03", compare="previous")

    assert [report.total[f"budget{ending}"] for ending in ("", "_previous", "_change")] == [None, 40, None]


def test_cost_in_a_currency_that_no_budget_has_leaves_no_pacing_beside_it(agency):
    report = agency.report(**BOTH | {"currency": None}, by="account_name")

    assert rows(report) == [
        ("Acme", "EUR", 20, 40, None, None),
        ("Acme", "USD", 8, None, None, None),
        ("Globex", "EUR", 20, 40, HALF, 20),
    ]
    assert report.total["pacing (EUR)"] is None


def test_revenue_is_not_set_against_only_the_part_of_the_cost_that_has_a_country(project, add):
    metrics = {"own": "SUM(IF(amount > 0, amount, 0)) / cost", "profit": "amount - cost", "moved": "amount + cost"}
    project.configure(metrics=metrics)
    add("search", "date,country,currency,cost", "2026-03-02,DE,EUR,10", "2026-03-03,DE,EUR,10")
    add("video", "date,currency,cost", "2026-03-03,EUR,90")
    add("shop", "date,country,currency,amount", "2026-03-02,DE,EUR,5000", "2026-03-03,DE,EUR,5000")

    report = project.report(
        datastreams=["search", "video", "shop"], show=list(metrics), currency="EUR", by=["day", "country"]
    )

    assert [row[-3:] for row in rows(report)[:2]] == [(5, 40, 60), (None, None, 60)]


def test_a_ratio_of_two_sources_says_which_days_and_groups_do_not_meet(project, add):
    add("ads", "date,currency,cost,country", "2026-03-02,EUR,10,DE", "2026-03-03,EUR,10,")
    add("shop", "date,currency,conversion_value", "2026-03-02,EUR,100")

    report = project.report(datastreams=["ads", "shop"], by="country", show="roas", currency="EUR")

    assert (rows(report), report.total) == ([("DE", None), (None, None)], {"roas": 5})
    assert report.notes == [
        "shop lacks 2026-03-03.",
        "shop has no country, so its rows aren't split by country.",
        "roas divides the figures of different datastreams, and not all of them have 2026-03-03.",
        "roas is empty by country, which shop lacks.",
    ]


@pytest.mark.parametrize(
    ("kind", "days"),
    [
        *(("money", [day]) for day in ("03-01", "03-15", "03-31")),
        ("decimal", ["03-01"]),
        ("money", ["03-01", "03-16"]),
    ],
)
def test_a_months_budget_on_one_day_stops_a_weekly_report(project, add, kind, days):
    project.configure(fields={"budget": kind}, metrics={"pacing": "cost / budget"})
    add("ads", "date,cost", *(f"2026-03-{day:02},5" for day in range(1, 32)))
    budgets = add("budgets", "date,budget", *(f"2026-{day},{310 // len(days)}" for day in days))
    asked = {"datastreams": ["ads", "budgets"], "show": "pacing"}
    assert project.report(**asked, by="month").total == {"pacing": HALF}

    with pytest.raises(ReportError, match="on a single day of a month") as raised:
        project.report(**asked, by="week")
    remedy = raised.value.remedies[0]
    budgets.configure(**{remedy.setting: remedy.value})

    assert {pacing for _, pacing in rows(project.report(**asked, by="week"))} == {HALF}


def test_a_budget_stops_whatever_its_date_column_is_named(project, add):
    project.configure(fields={"budget": "money"})
    add("budgets", "Day,Budget", "2026-03-15,310", mapping={"date": "Day", "budget": "Budget"})

    with pytest.raises(ReportError, match="on a single day of a month"):
        project.report(datastreams="budgets", start="2026-03-01", end="2026-03-07")


def test_a_corrected_budget_still_stops(project, add):
    project.configure(fields={"budget": "money"})
    for budget in (310, 620):
        budgets = add("budgets", "date,campaign_name,budget", f"2026-03-01,Brand,{budget}")
    budgets.answer(next(one for one in budgets.questions()[0].answers if one.kind == "newer"))

    with pytest.raises(ReportError, match="single day of a month, such as 2026-03-01"):
        project.report(datastreams="budgets", by="week")
