"""Formulas that can't work, and formulas at the limits."""

from decimal import Decimal

import pytest

from bundlekit.errors import BundlekitError, FormulaError, UsageError
from bundlekit.formulas import evaluate

ROW = {"a": "1", "Gross": "2"}


@pytest.mark.parametrize(
    ("formula", "position", "message"),
    [
        ("=CONCT(a, 'x')", 2, "no function CONCT. Closest: 'CONCAT'"),
        ("1 + Gros", 5, "no column 'Gros'. Closest: 'Gross'"),
        ("__column3__", 1, "no column 3"),
        ("__column0__", 1, "counted from 1"),
        ("LEFT(a)", 1, "Write LEFT(text, count)"),
        ("UPPER(a, a)", 1, "can't take 2 arguments"),
        ("CONCAT(a,,a)", 10, "Expected a value"),
        ("CONCAT(a,)", 10, "Expected a value"),
        ("CONCAT(a; a)", 9, "separated by commas"),
        ("CONCAT(DISTINCT a)", 17, "Expected ')'"),
        ("CAST(a AS SIGNED", 17, "the formula ends"),
        ("CAST(a AS SINGED)", 1, "Closest: 'SIGNED'"),
        ("CAST(a AS SIGNED(3))", 1, "takes no size"),
        ("CAST(a AS DECIMAL(2, 5))", 1, "no more places than digits"),
        ("CAST(a AS DATE FORMAT 'DD')", 16, "Expected ')'"),
        ("CASE WHEN a 1 END", 13, "Expected THEN"),
        ("a BETWEEN 1 2", 13, "Expected AND"),
        ("a IN ()", 7, "Expected a value"),
        ("TRIM(a, '0')", 7, "Expected FROM"),
        ("Transaction ID", 13, "backticks"),
        ("a || a", 3, "Use CONCAT"),
        ("a # 2", 3, "found '#'"),
        ("a; DROP TABLE files", 2, "found ';'"),
        ("(SELECT 1)", 9, "Expected ')'"),
        ("LOAD_FILE('bundlekit.yml')", 1, "no function LOAD_FILE"),
        ("NOW()", 1, "the same rows whenever"),
        ("CONCAT(a, 'x)", 11, "never closed"),
        ("=", 2, "Expected a value"),
        ("DATE(a) + 1", 9, "INTERVAL 1 DAY"),
        ("ABS(DATE(a))", 1, "A date can't be used as a number"),
        ("INTERVAL 1 DAY", 1, "can only be added to a date"),
        ("DATE_ADD(a, INTERVAL 1 MONHT)", 1, "Closest: 'MONTH'"),
        ("STR_TO_DATE(a, '%Y-%m-%d %H:%M')", 1, "the month twice"),
        ("STR_TO_DATE(a, 'DD/MM/YYYY')", 1, "lacks a part"),
        ("STR_TO_DATE(a, Gross)", 16, "written out"),
        ("TO_TIMESTAMP(a, '%Y-%m-%d')", 1, "STR_TO_DATE takes one with %"),
        ("DATE_FORMAT(a, '%F')", 1, "can't hold %F"),
        ("CONVERT_TZ(a, 'UTC', 'Europe/Amsterdm')", 1, "Closest: 'Europe/Amsterdam'"),
        ("TO_MINOR_UNITS(a, 'EURO')", 1, "ISO 4217"),
        ("a REGEXP '(?=x)'", 3, "look-around"),
        ("JSON_EXTRACT(a, 'price')", 1, "is not a path"),
        ("OBJECT_CONSTRUCT('k')", 1, "a value after each key"),
        ("1e40", 1, "at most 20 digits"),
        pytest.param("(" * 101 + "a" + ")" * 101, 102, "at most 100 levels", id="too deep"),
        pytest.param("a" + "+a" * 10_000, 20_001, "at most 20,000 characters", id="too long"),
    ],
)
def test_a_formula_that_cannot_work_is_refused_with_its_position(formula, position, message):
    with pytest.raises(BundlekitError) as raised:
        evaluate(formula, ROW)

    assert message in str(raised.value)
    assert raised.value.position == position


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        pytest.param("ABS(" * 100 + "a" + ")" * 100, 1, id="calls"),
        pytest.param("IF(a > 1, a, " * 100 + "a" + ")" * 100 + " + 1", 2, id="choices"),
        pytest.param("COALESCE(NULL, " * 100 + "a" + ")" * 100 + " * 2", 2, id="fallbacks"),
        pytest.param("+".join("a" * 10_000), 10_000, id="long sum"),
        pytest.param(" OR ".join(f"a = {number}" for number in range(500)), True, id="long list"),
        pytest.param("REPEAT('a', 9000) REGEXP '(a+)+b'", False, id="backtracking"),
    ],
)
def test_formulas_at_the_limits_work(formula, expected):
    assert evaluate(formula, ROW) == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("9223372036854775807 + CAST(a AS SIGNED)", "too large"),
        ("a * 1e19 * 1e19", "too large"),
        ("a / 0", "Division by zero"),
        ("DATE('9999-12-31') + INTERVAL a DAY", "outside the years"),
        ("TO_MINOR_UNITS(1, a)", "ISO 4217"),
        ("TO_MINOR_UNITS(1, NULL)", "no currency"),
        ("CONVERT_TZ('2025-01-01', CONCAT('IST'), 'UTC')", "Not a time zone"),
        ("REPEAT(a, 1000000000)", "at most 10,000"),
        pytest.param("REPLACE(" * 50 + "a" + ", '1', '1111111111')" * 50, "16 MB", id="growing text"),
    ],
)
def test_a_value_that_cannot_work_fails_its_row(formula, message):
    with pytest.raises(FormulaError, match=message):
        evaluate(formula, ROW)


def test_a_row_must_be_a_list_or_dict():
    assert evaluate("__column1__ + __column2__", [1, Decimal("0.5")]) == Decimal("1.5")
    with pytest.raises(UsageError, match="list or dict"):
        evaluate("__column1__", "abc")
