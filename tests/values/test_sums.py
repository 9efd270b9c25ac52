from decimal import Decimal

import polars as pl
import pytest

from bundlekit.errors import MappingError
from bundlekit.values.frames import DECIMAL
from bundlekit.values.sums import exact_sums

LARGEST = 2**63 - 1


@pytest.mark.parametrize("by", [(), ("group",)])
def test_sums_are_exact_and_keep_their_type_where_it_holds_them(by):
    cost = pl.Series([Decimal("49999999999999999999999999999.000000001")] * 2 + [None], dtype=DECIMAL)
    rows = pl.LazyFrame({"group": "a", "big": [LARGEST] * 3, "small": [1, 2, None], "cost": cost})

    sums = exact_sums(rows.with_columns(none=pl.lit(None, DECIMAL)), ["big", "small", "cost", "none"], by).drop(by)

    assert sums.rows() == [(3 * LARGEST, 3, Decimal("99999999999999999999999999998.000000002"), None)]
    assert sums.dtypes == [pl.Decimal(38, 0), pl.Int64, DECIMAL, DECIMAL]


@pytest.mark.parametrize("by", [(), ("group",)])
@pytest.mark.parametrize("count", [2, 3, 4, 8])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_sum_of_more_than_38_digits_stops(by, count, sign):
    rows = pl.LazyFrame({"group": "a", "cost": pl.Series([Decimal(sign * 9 * 10**28)] * count, dtype=DECIMAL)})

    with pytest.raises(MappingError, match="The sum of cost has more than 29 digits"):
        exact_sums(rows, ["cost"], by)


def huge(project, csv, field, value):
    stream = project.add("ads", mapping={"date": "Day", field: "Value"})
    stream.collect(csv("Day,Campaign,Value", *(f"2026-03-01,{name},{value}" for name in "abcd")))
    return stream, project.add("all", bundle={"datastreams": ["ads"]})


def test_results_show_a_sum_past_64_bits(project, csv):
    stream, bundle = huge(project, csv, "clicks", LARGEST)
    result = bundle.fetch("2026-03-01", "2026-03-01")

    assert result.totals()["clicks"].tolist() == [4 * LARGEST]
    assert stream.process(dry_run=True).totals()["clicks"].tolist()[-1] == 4 * LARGEST
    assert result.chart("clicks").axes[0].patches[0].get_height() == pytest.approx(4 * LARGEST)


def test_results_stop_at_a_sum_past_38_digits(project, csv):
    stream, bundle = huge(project, csv, "cost", 9 * 10**28)

    for step in (lambda: stream.process(dry_run=True), lambda: bundle.fetch("2026-03-01", "2026-03-01").totals()):
        with pytest.raises(MappingError, match="The sum of cost"):
            repr(step())
