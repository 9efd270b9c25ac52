"""What formulas do where no database is the judge."""

from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bundlekit.formulas import evaluate


@pytest.mark.parametrize(
    "name",
    [
        *("Date", "Type", "Status", "Time", "Name", "Currency", "Order", "Key", "End", "Case", "Interval", "Left"),
        *("Select", "From", "Values", "Gebühr", "item.price", "customer.email", "Amt.@Ccy", "ga:date", "3ds"),
    ],
)
def test_any_word_can_name_a_column(name):
    formula = f"CASE WHEN {name} IS NOT NULL THEN CONCAT({name}, `{name.upper()}`, TRIM({name})) ELSE {name} END"

    assert evaluate(formula, {name: "x"}) == "xxx"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("CONCAT(__column1__,”-“,__column1__)", "7-7"),
        ("CONCAT(‘a’, “it's”, „b“, '“c”')", "ait'sb“c”"),
        ("=\u00a0__COLUMN1__ − 2 /* two */", 5),
        ("0.02 / 1.2 * 0.3", Decimal("0.005")),
        ("1.000000001 * 1.000000001", Decimal("1.000000002000000001")),
        ("__column1__ = 7 OR 1 / 0", True),
        ("__column1__ <> 7 AND 1 / 0", False),
        ("COALESCE(__column1__, 1 / 0)", "7"),
        ("TO_MINOR_UNITS(500, 'jpy') + TO_MINOR_UNITS(-19.995, CONCAT(' Eur'))", -1500),
        ("TO_MINOR_UNITS(NULL, CONCAT('none'))", None),
        ("CONVERT_TZ('2025-07-01 12:00:00', 'PST', 'UTC')", datetime(2025, 7, 1, 20)),
        ("CONVERT_TZ('2025-07-01 12:00:00', 'UTC', 'CET')", datetime(2025, 7, 1, 14)),
        ("CONVERT_TZ('2025-10-26 02:30:00', CONCAT('CET'), 'UTC')", datetime(2025, 10, 26, 1, 30)),
        ("CONVERT_TZ('2025-10-26 02:30:00', 'Europe/Berlin', 'UTC')", datetime(2025, 10, 26, 0, 30)),
        ("CONVERT_TZ('2025-03-30 02:30:00', 'europe/berlin', 'GMT-03:00')", datetime(2025, 3, 29, 22, 30)),
        ("TO_TIMESTAMP('2025-01-01T12:00:00+01:00') = TO_TIMESTAMP('2025-01-01T11:00:00Z')", True),
        ("TO_TIMESTAMP(1715938215125, 3)", datetime(2024, 5, 17, 9, 30, 15, 125000)),
        ("STR_TO_DATE('2025-03', '%Y-%m')", date(2025, 3, 1)),
        ("""JSON_EXTRACT('{"a": [{"b": 1.10}, {"b": 2}]}', '$.a[*].b')""", [Decimal("1.10"), 2]),
        ("""'{"id": 120210000000000000001}'->>'$.id'""", "120210000000000000001"),
        ("""JSON_EXTRACT('{"a": "1.50"}', '$.a') * 2""", 3),
        ("""OBJECT_INSERT('{"a": 1, "b": 2}', 'a', 'x', TRUE)""", {"a": "x", "b": 2}),
        ("""OBJECT_PICK(PARSE_JSON('{"a": 1, "b": 2}'), 'b')""", {"b": 2}),
        ("OBJECT_DELETE(OBJECT_CONSTRUCT('7', 1, 'b', TRUE), __column1__)", {"b": True}),
    ],
)
def test_a_formula_gives(formula, expected):
    assert evaluate(formula, ["7"]) == expected


MONEY = st.decimals(-(10**9), 10**9, places=2)
RATES = st.decimals(Decimal("0.0001"), 200, places=4)


@settings(max_examples=60)
@given(MONEY, RATES, RATES)
def test_money_is_rounded_as_exact_fractions_are(amount, rate, other):
    exact = Fraction(amount) / Fraction(rate) * Fraction(other)
    expected = (Decimal(exact.numerator) / exact.denominator).quantize(Decimal("0.01"), ROUND_HALF_UP)

    assert evaluate("ROUND(a / b * c, 2)", {"a": amount, "b": rate, "c": other}) == expected
