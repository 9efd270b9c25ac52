from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundlekit.periods.labels import first_day, period_named_by
from bundlekit.periods.spreading import Spread
from bundlekit.values.frames import DAY, DECIMAL, FILE, PART, ROW


def day(text):
    return date.fromisoformat(f"2026-{text}")


def typed(dates, **fields):
    places = {FILE: 1, ROW: list(range(len(dates))), PART: 0, DAY: dates}
    return pl.DataFrame({"date": dates, **fields, **places}, schema_overrides={PART: pl.Int32})


@given(
    st.integers(-(2**63), 2**63 - 1),
    st.decimals(-(10**28), 10**28, places=9) | st.decimals(-1000, 1000, places=2),
    st.integers(0, 400),
)
def test_the_parts_are_even_and_add_up_exactly(clicks, cost, more):
    start = day("03-02")
    rows = typed([start], clicks=[clicks], cost=pl.Series([cost], dtype=DECIMAL), date_end=[start + timedelta(more)])

    days = Spread.of(None, [start], None).rows(rows, "date", ["clicks", "cost"])

    assert days.schema == rows.schema
    assert days["date"].to_list() == days[DAY].to_list() == [start + timedelta(at) for at in range(more + 1)]
    assert days[PART].to_list() == list(range(more + 1))
    assert (sum(days["clicks"]), days["cost"].sum()) == (clicks, cost)
    assert days["clicks"].max() - days["clicks"].min() <= 1
    in_cents = rows["cost"].to_physical()[0] % 10**7 == 0
    digits = days["cost"].to_physical().to_list()
    assert max(digits) - min(digits) <= (10**7 if in_cents else 1)
    assert not in_cents or all(each % 10**7 == 0 for each in digits)


def test_the_first_days_get_what_does_not_divide_and_empty_values_stay_empty():
    cost = pl.Series([Decimal("-0.10"), None, Decimal(5)], dtype=DECIMAL)
    rows = typed([day("03-02"), day("03-02"), None], cost=cost)

    days = Spread.of("week", [day("03-02")], None).rows(rows, "date", ["cost"])

    assert days["cost"].to_list() == [*[Decimal("-0.02")] * 3, *[Decimal("-0.01")] * 4, *[None] * 7, 5]


@pytest.mark.parametrize(
    ("period", "dates", "stated", "covered"),
    [
        ("week", "03-02 03-16", None, "03-02 03-08, 03-16 03-22"),
        ("week", "03-02 03-09", "03-04 03-11", "03-04 03-08, 03-09 03-11"),
        ("week", "03-04 03-09 03-16", None, "03-04 03-08, 03-09 03-15, 03-16 03-22"),
        ("week_ending", "03-08 03-11", None, "03-02 03-08, 03-09 03-11"),
        ("month", "02-01 03-01", "02-10 03-05", "02-10 02-28, 03-01 03-05"),
        ("month", "02-10 03-01", None, "02-10 02-28, 03-01 03-31"),
        ("month", "02-28 03-31", None, "02-01 02-28, 03-01 03-31"),
        ("month", "02-15 03-15", None, "02-01 02-28, 03-01 03-31"),
        ("month", "02-01 03-01", "02-20 02-20", "02-01 02-28, 03-01 03-31"),
        ("quarter", "04-01", None, "04-01 06-30"),
        ("year", "01-01", "01-01 03-15", "01-01 03-15"),
        ("range", "02-10", "02-10 04-02", "02-10 04-02"),
    ],
)
def test_which_days_a_row_covers(period, dates, stated, covered):
    dates, stated = list(map(day, dates.split())), stated and tuple(map(day, stated.split()))

    days = Spread.of(period, dates, stated).rows(typed(dates), "date", [])

    found = days.group_by(ROW, maintain_order=True).agg(first=pl.min(DAY), last=pl.max(DAY)).drop(ROW).rows()
    assert found == [tuple(map(day, each.split())) for each in covered.split(",")]


def test_a_period_that_ends_early_or_never_is_a_row_error():
    start = day("03-02")
    rows = typed([start] * 4, date_end=[day("03-01"), date(9999, 12, 31), None, start])

    errors = Spread.of(None, [start], None).errors(rows, "date")

    assert errors.select(ROW, "field", "message").rows() == [
        (0, "date_end", "The period ends before it starts"),
        (1, "date_end", "The period is longer than 10 years"),
    ]
    assert Spread.of("range", [start], None).errors(typed([start]), "date").height == 1


@pytest.mark.parametrize(
    ("period", "first", "labels"),
    [
        (
            "month",
            "03-01",
            "2026-03|2026/3|202603|03.2026|March 2026|Mar-26|März 2026|marzo de 2026|2026 M03|2026年3月",
        ),
        ("week", "03-02", "2026-W10|2026W10|KW 10/2026|Week 10, 2026"),
        ("quarter", "04-01", "2026-Q2|Q2 2026"),
        ("year", "01-01", "2026"),
    ],
)
def test_labels_name_their_periods(period, first, labels):
    assert {(period_named_by(label), first_day(label, period)) for label in labels.split("|")} == {(period, day(first))}


@pytest.mark.parametrize("text", ["2026-13", "2026-03-01", "Spring 2026", "2026-W54", "12.50", ""])
def test_other_texts_name_none(text):
    assert period_named_by(text) is None
