"""Formulas against answers from MariaDB 10.11, exact decimal arithmetic and Snowflake's documented rules."""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from bundlekit.errors import FormulaError
from bundlekit.formulas import evaluate

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]
EXPECTED = {"decimal": Decimal, "date": date.fromisoformat, "timestamp": datetime.fromisoformat}


def as_type(result, kind):
    if kind == "json" and isinstance(result, str):
        return json.loads(result)
    return result


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['formula']} {case['row']}")
def test_a_formula_gives_the_oracles_answer(case):
    if case.get("error"):
        with pytest.raises(FormulaError) as raised:
            evaluate(case["formula"], case["row"])
        assert raised.value.position is None, "the row must fail, not the formula"
        return

    result = as_type(evaluate(case["formula"], case["row"]), case["type"])

    expected = case["expect"]
    if expected is not None and case["type"] in EXPECTED:
        expected = EXPECTED[case["type"]](expected)
    assert result == expected
    assert type(result) is type(expected)
