import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from bundlekit.errors import FormulaError, MappingError, Question
from bundlekit.values.frames import DAY, DECIMAL, FILE, PART, ROW

ADS = ("Day,Campaign,Id,Clicks,Cost", "2025-03-01,spring,007,3,1.50", "2025-03-02,summer,08,,2.25")


def test_columns_become_typed_fields_in_mapping_order(job):
    ads = job(*ADS, mapping={"cost": "cost", "date": " Day", "campaign_id": "Id", "clicks": "Clicks"})

    mapped = ads.mapped()

    assert mapped.rows.schema == {
        "cost": DECIMAL,
        "date": pl.Date,
        "campaign_id": pl.String,
        "clicks": pl.Int64,
        FILE: pl.Int32,
        ROW: pl.Int64,
        PART: pl.Int32,
        DAY: pl.Date,
    }
    assert mapped.rows.rows() == [
        (Decimal("1.5"), date(2025, 3, 1), "007", 3, 7, 2, 0, date(2025, 3, 1)),
        (Decimal("2.25"), date(2025, 3, 2), "08", None, 7, 3, 0, date(2025, 3, 2)),
    ]
    assert ads.mapper.needs() == ["c0", "c2", "c3", "c4"]
    assert ads.mapper.date_key == "date"


def test_without_a_mapping_the_text_stays_and_the_column_named_date_gives_the_day(job):
    raw = job("DATE,Id", "13/03/2025,007", ",08", filters=["Id <> 'x'"])

    assert raw.mapper.date_key == "DATE"
    assert raw.mapped().rows.drop(FILE, PART).rows() == [
        ("13/03/2025", "007", 2, date(2025, 3, 13)),
        (None, "08", 3, None),
    ]


def test_each_failed_field_is_explained_and_the_other_rows_pass(job):
    lines = (*ADS, "2025-03-03,autumn,9,2.5,lots", "2025-03-04,winter,9, --,3.00")

    mapped = job(*lines, mapping={"date": "Day", "clicks": "Clicks", "cost": "Cost"}).mapped()

    assert mapped.rows[ROW].to_list() == [2, 3, 5]
    assert mapped.errors.rows() == [
        (7, 4, date(2025, 3, 3), "clicks", "2.5", "Not a whole number"),
        (7, 4, date(2025, 3, 3), "cost", "lots", "Not a number"),
    ]


def test_a_missing_column_is_refused_with_the_closest(job):
    ads = job(*ADS, mapping={"date": "Day", "campaign_name": "campain"})

    with pytest.raises(
        MappingError, match=r"shop, march.csv, campaign_name: .*'campain'.*Closest: 'Campaign'"
    ) as raised:
        ads.mapper.needs()

    assert (raised.value.file, raised.value.datastream, raised.value.field) == ("march.csv", "shop", "campaign_name")
    assert ads.days()["rows"].sum() == 2


def test_a_formula_that_cannot_work_is_refused_before_any_row(job):
    with pytest.raises(FormulaError, match=r"march.csv, campaign_name: .*Closest: 'UPPER'"):
        job(*ADS, mapping={"campaign_name": "=UPER(Campaign)"}).mapper.needs()


def test_an_open_spelling_is_a_question_only_where_it_matters(job):
    lines = ("Day,Cost", "03/04/2025,1.234")

    assert job(*lines, mapping={"description": "=CONCAT(Day, IFNULL(Cost, 0))"}).rows() == [("03/04/20251.234",)]
    with pytest.raises(Question, match=r"march\.csv") as raised:
        job(*lines, mapping={"date": "=DATE(Day)"}).mapper.needs()
    assert {answer.setting for answer in raised.value.answers} == {"read.date_format"}


def test_a_filtered_row_has_the_first_filter_that_drops_it_and_no_errors(job):
    lines = ("Status,Cost", "Completed,1.50", "Pending,lots", ",2.00", "Completed,-1.00", "Completed,lots")

    mapped = job(*lines, filters=["Cost > 0", "Status = 'Completed'"], mapping={"cost": "Cost"}).mapped()

    assert mapped.rows[ROW].to_list() == [2]
    assert mapped.filtered.select(ROW, "reason").rows() == [
        (3, "Status = 'Completed'"),
        (4, "Status = 'Completed'"),
        (5, "Cost > 0"),
    ]
    assert mapped.errors.select(ROW, "field").rows() == [(6, "filter Cost > 0"), (6, "cost")]


def test_skip_rules_filter_rows_by_empty_or_listed_values(job):
    lines = ("Day,Status,Clicks", "13/03/2025,ok,1", ",ok,x", "14/03/2025,test,1", "15/03/2025,ok,-1", "soon,ok,1")
    skip = {"date": "empty", "status": ["test"], "clicks": ["-1.0"]}

    mapped = job(*lines, mapping={"date": "Day", "status": "Status", "clicks": "Clicks"}, skip=skip).mapped()

    assert mapped.rows[ROW].to_list() == [2]
    assert mapped.filtered["reason"].to_list() == [
        "skip: date is empty",
        "skip: status is test",
        "skip: clicks is -1.0",
    ]
    assert mapped.errors.select(ROW, "value").rows() == [(6, "soon")]


def test_a_skip_rule_can_list_a_value_that_is_no_date(job):
    lines = ("Day,Clicks", "2025-03-01,1", "(not set),2", "2025-03-02,3")

    assert len(job(*lines, mapping={"date": "Day"}, skip={"date": ["(not set)"]}).rows()) == 2


def test_days_are_counted_before_filters(job):
    lines = ("Day,Clicks", "2025-03-01,1", "2025-03-01,2", ",1", "2025-03-02,4")

    days = job(*lines, mapping={"date": "Day"}, filters=["Clicks > 3"]).days()

    assert days.rows() == [(7, None, 1), (7, date(2025, 3, 1), 2), (7, date(2025, 3, 2), 1)]


def test_the_projects_zone_defines_the_day_of_a_timestamp(job):
    shop = job(
        "At,Id",
        "2025-03-01 20:00:00,1",
        mapping={"timestamp": "At"},
        timezone="America/Los_Angeles",
        project={"timezone": "Europe/Amsterdam"},
    )

    assert shop.mapped().rows.select("timestamp", DAY).rows() == [
        (datetime(2025, 3, 2, 4, tzinfo=UTC), date(2025, 3, 2))
    ]


def test_no_rows_give_empty_frames_of_the_same_types(job):
    ads = job(*ADS, mapping={"date": "Day", "cost": "=Cost * 2"}, filters=["Clicks > 1"], iterations=[{}, {}])
    full = ads.mapped()

    ads.text = ads.text.clear()

    empty = ads.mapped()
    assert (empty.rows.schema, empty.rows.height) == (full.rows.schema, 0)
    assert (empty.filtered.schema, empty.errors.schema) == (full.filtered.schema, full.errors.schema)
    assert ads.days().height == 0


def test_a_mapper_that_has_worked_can_go_to_another_process(job):
    ads = job(*ADS, mapping={"cost": "=IFNULL(__column5__, 0) * 2"})
    before = ads.rows()

    ads.mapper = pickle.loads(pickle.dumps(ads.mapper))

    assert ads.rows() == before == [(Decimal(3),), (Decimal("4.5"),)]
    assert ads.mapper.positions == {4}
