"""Seeded random formulas on awkward cells."""

import random
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bundlekit.errors import BundlekitError
from bundlekit.formulas import FUNCTIONS, evaluate
from bundlekit.values.frames import DTYPES, ROW

CELLS = [
    *("", " --", "0", "-1", "7", "2.5", "0.000000000000000001", "9223372036854775807", "-9223372036854775808"),
    *("99999999999999999999.4", "1e30", "é😀ß", "(", "%_", "EUR", "PST", "Asia/Tokyo", "yes"),
    *("2024-02-29", "0001-01-01", "9999-12-31 23:59:59", "2025-03-30 02:30:00", "2025-01-01T00:00:00-08:00", "23:59"),
    *('{"a": [1, 2.50]}', "[1, null]", '"\\ud800"', "null"),
]
LITERALS = [
    *("NULL", "TRUE", "0", "1", "-1", "3", "2.50", "9223372036854775807", "99999999999999999999.9", "''", "'a'", "'('"),
    *("'%Y-%m-%d'", "'%H:%i'", "'%D %u'", "'YYYY-MM-DD'", "'$.a[0]'", "'UTC'", "'America/New_York'", "'JPY'", "256"),
    *("'2024-01-31'", "DATE('2024-01-31')", "TIME('10:00')", "OBJECT_CONSTRUCT('a', 1)", "FROM_UNIXTIME(0)"),
]
FORMS = [
    *(
        f"(# {mark} #)"
        for mark in [
            "+",
            "-",
            "*",
            "/",
            "%",
            "DIV",
            "=",
            "<>",
            "<",
            ">=",
            "<=>",
            "AND",
            "OR",
            "XOR",
            "LIKE",
            "REGEXP",
            "->",
            "->>",
        ]
    ),
    *(
        f"CAST(# AS {name})"
        for name in ["SIGNED", "UNSIGNED", "DECIMAL(38,18)", "DECIMAL", "CHAR(2)", "DATE", "DATETIME", "TIME", "JSON"]
    ),
    *(f"(# + INTERVAL # {unit})" for unit in ("YEAR", "DAY", "SECOND", "DAY_SECOND")),
    *("-#", "(NOT #)", "(# IS NULL)", "(# IN (#, #))", "(# BETWEEN # AND #)", "CASE # WHEN # THEN # ELSE # END"),
    *("TRIM(# FROM #)", "TIMESTAMPDIFF(MONTH, #, #)", "DATE_TRUNC(WEEK, #)", "EXTRACT(WEEK FROM #)"),
    *("TRY_CAST(# AS SIGNED)", "CONVERT_TZ(#, 'Asia/Tokyo', #)"),
    *(
        f"{name}({', '.join('#' * count)})"
        for name, function in FUNCTIONS.items()
        for count in range(5)
        if function.entry.takes(count)
    ),
]


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["a", "b", "c"] if rng.random() < 0.6 else LITERALS)
    first, *rest = rng.choice(FORMS).split("#")
    return first + "".join(random_formula(rng, depth - 1) + text for text in rest)


def outcomes(mapped):
    return dict(mapped.rows.select(ROW, "x").rows()) | dict(mapped.errors.select(ROW, "message").rows())


@pytest.mark.parametrize("seed", range(4))
def test_no_cell_fails_a_batch_or_changes_another_row(job, seed):
    rng = random.Random(seed)
    compiled = 0
    for _ in range(100):
        formula, field_type = random_formula(rng, rng.randint(1, 3)), rng.choice([*DTYPES, *["text"] * 7])
        fuzzed = job(
            "a,b,c",
            "x,1.5,2025-03-31",
            mapping={"x": f"={formula}"},
            timezone=rng.choice(["UTC", "Europe/Amsterdam"]),
            project={"fields": {"x": field_type}},
        )
        cells = pl.DataFrame({f"c{at}": [rng.choice(CELLS) or None for _ in range(150)] for at in range(3)})
        fuzzed.text = cells.with_columns(__file=pl.lit(7, pl.Int32), __row=pl.int_range(150))
        try:
            fuzzed.mapper.needs()
        except BundlekitError:
            continue
        compiled += 1

        mapped = fuzzed.mapped()
        fuzzed.text = fuzzed.text.slice(rng.randrange(150), 3)

        assert mapped.rows.schema["x"] == DTYPES[field_type], formula
        assert sorted(outcomes(mapped)) == list(range(150)), formula
        assert outcomes(fuzzed.mapped()).items() <= outcomes(mapped).items(), formula
    assert compiled > 30


PIECES = [
    *"()(),,'\"`“”\\.;#@*-+=<> ",
    *LITERALS,
    *["CASE", "WHEN", "THEN", "END", "AS", "INTERVAL", "IN", "NOT", "IS", "FROM", "a", "1e999"],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *(f"{name}(" for name in FUNCTIONS)]) | st.text(max_size=3), max_size=10))
def test_any_text_gives_a_value_or_a_bundlekit_error(pieces):
    with suppress(BundlekitError):
        evaluate("".join(pieces), {"a": "1"})
