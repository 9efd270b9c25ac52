"""How formulas read a file's cells, and how their results land in fields."""

from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from bundlekit.values.frames import ROW

GERMAN = ("Datum;Betrag;Gebühr;Art", "13.03.2025;1.234,50; --;x", "02.04.2025;9,00;10,00;y")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Betrag * 2", ["2469", "18"]),
        ("Betrag - IFNULL(Gebühr, 0)", ["1234.5", "-1"]),
        ("COALESCE(Gebühr, TRIM(Betrag))", ["1234.5", "10"]),
        ("IF(Art = 'x', Betrag, '0.5')", ["1234.5", "0.5"]),
        ("NULLIF(Betrag, '9,00')", ["1234.5", None]),
        ("REPLACE(REPLACE(Betrag, '.', ''), ',', '.')", ["1234.5", "9"]),
        ("REPLACE(Gebühr, ',', '.')", [None, "10"]),
        ("GREATEST(Betrag, IFNULL(Gebühr, 0))", ["1234.5", "10"]),
        ("Betrag > Gebühr", [None, "0"]),
        ("MONTH(Datum)", ["3", "4"]),
        ("Datum >= '2025-04-01'", ["0", "1"]),
    ],
)
def test_a_cell_is_read_by_its_columns_spelling(job, formula, expected):
    rows = job(*GERMAN, mapping={"cost": f"={formula}"}).rows()

    assert rows == [(text and Decimal(text),) for text in expected]


def test_a_fraction_is_never_cut_off_for_an_integer_field(job):
    mapped = job("Id,Gross", "a,19.99", "b,0.285", mapping={"amount": "=Gross * 100"}).mapped()

    assert mapped.rows["amount"].to_list() == [1999]
    assert mapped.errors.select(ROW, "value").rows() == [(3, "28.5")]


def test_overflow_and_division_by_zero_fail_only_their_rows(job):
    lines = ("Id,a,b", "x,6,3", "y,1,0", "z,90000000000000000000,1")

    mapped = job(*lines, mapping={"cost": "=a * a / b"}).mapped()

    assert mapped.rows["cost"].to_list() == [12]
    assert mapped.errors["message"].to_list() == ["Division by zero", "The number is too large"]


NOON = datetime(2025, 7, 13, 12, tzinfo=UTC)
MOMENTS = (
    "Date,Time,TimeZone,Epoch,Stamp,Named,Local",
    "13/07/2025,05:00:00,PDT,1752408000,2025-07-13T14:00:00+02:00,2025-07-13 14:00:00 CEST,2025-07-13 21:00:00",
)


@pytest.mark.parametrize("zones", [("UTC", "UTC"), ("Asia/Tokyo", "America/New_York")])
@pytest.mark.parametrize(
    "formula",
    [
        "CONVERT_TZ(TIMESTAMP(Date, Time), TimeZone, 'UTC')",
        "CONVERT_TZ(TIMESTAMP(Date, Time), TimeZone, 'Australia/Sydney')",
        "CONVERT_TZ(Local, 'Asia/Tokyo', 'UTC')",
        "CONVERT_TZ(FROM_UNIXTIME(Epoch), 'UTC', 'Europe/Paris')",
        "FROM_UNIXTIME(Epoch)",
        "FROM_UNIXTIME(Epoch - 3600) + INTERVAL 1 HOUR",
        "TO_TIMESTAMP(Epoch)",
        "TO_TIMESTAMP(Stamp)",
        "TO_TIMESTAMP(CONCAT(Stamp))",
        "TO_TIMESTAMP(Stamp, 'YYYY-MM-DD\"T\"HH24:MI:SSTZH:TZM')",
        "STR_TO_DATE('2025-07-13T12:00:00Z', '%Y-%m-%dT%TZ')",
        "CAST(Named AS DATETIME)",
        "CAST(Epoch AS DATETIME)",
        "IF(Time IS NULL, CAST(Local AS DATETIME), FROM_UNIXTIME(Epoch))",
        "IFNULL(Stamp, Local)",
    ],
)
def test_an_instant_lands_as_itself_in_any_zone(job, formula, zones):
    moments = job(*MOMENTS, mapping={"timestamp": f"={formula}"}, timezone=zones[0], project={"timezone": zones[1]})

    assert moments.rows() == [(NOON,)]


@pytest.mark.parametrize("source", ["Local", "=TO_TIMESTAMP(Local)", "=STR_TO_DATE(Local, '%Y-%m-%d %T')"])
def test_a_timestamp_without_an_offset_is_in_the_datastreams_zone(job, source):
    assert job(*MOMENTS, mapping={"timestamp": source}, timezone="Asia/Tokyo").rows() == [(NOON,)]


def test_a_formula_reads_the_hours_of_a_clock_change_as_a_column_does(job):
    lines = ("Id,At", "a,2025-03-30 02:30:00", "b,2025-10-26 02:30:00")

    column, formula = (
        job(*lines, mapping={"timestamp": source}, timezone="Europe/Berlin").rows() for source in ("At", "=CONCAT(At)")
    )

    assert column == formula


def test_a_date_is_the_day_as_written(job):
    mapping = {"date": "=CAST(At AS DATETIME)", "description": "=DATE_FORMAT(At, '%d %H:%i')"}

    assert job("Id,At", "a,2026-04-01 23:30 -05:00", mapping=mapping).rows() == [(date(2026, 4, 1), "01 23:30")]


def test_boolean_and_json_fields(job):
    lines = ("Paid;Extra", "Yes;[1.50]", "0;", "maybe;{")
    project = {"fields": {"paid": "boolean", "extra": "json"}}

    mapped = job(*lines, mapping={"paid": "Paid", "extra": "Extra"}, project=project).mapped()

    assert mapped.rows.select("paid", "extra").rows() == [(True, "[1.50]"), (False, None)]
    assert mapped.errors["message"].to_list() == ["Neither true nor false", "Not valid JSON"]


def test_a_large_batch_keeps_its_order_and_its_errors(job):
    shop = job("Id,n", "a,1", mapping={"clicks": "=ROUND(n / (n % 100000))"})
    numbers = pl.int_range(1, 250_001)
    shop.text = pl.select(c1=numbers.cast(pl.String), __file=pl.lit(7, pl.Int32), __row=numbers)

    mapped = shop.mapped()

    assert mapped.errors[ROW].to_list() == [100_000, 200_000]
    assert mapped.rows.height == 249_998
    assert mapped.rows[ROW].is_sorted()
