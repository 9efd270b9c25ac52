"""Every way from an instant to a day or wall time, and back, against zoneinfo."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import openpyxl
import polars as pl
import pytest

import bundlekit as bk
from bundlekit.errors import Question
from bundlekit.output.display import html_table, text_table
from bundlekit.output.paging import Pager, Query
from bundlekit.values.frames import TIMESTAMP
from bundlekit.values.zones import day_in, instant_of, iso_text, records_of, wall_time

VANCOUVER = "America/Vancouver"
INSTANT = datetime(2026, 12, 1, 7, 30, tzinfo=UTC)
LOCAL = INSTANT.astimezone(ZoneInfo(VANCOUVER))
WALL = LOCAL.replace(tzinfo=None)
ODD_ZONES = [VANCOUVER, "Europe/Dublin", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Asia/Kathmandu"]


def converted(moments, zone):
    moment = pl.col("moment")
    instant = moment.cast(TIMESTAMP)
    return pl.DataFrame({"moment": moments}).select(
        wall=wall_time(instant, zone), day=day_in(instant, zone), instant=instant_of(moment, zone)
    )


def expected(moment, zone):
    local = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    return local.replace(tzinfo=None), local.date(), moment.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


@pytest.mark.parametrize("zone", ODD_ZONES)
def test_each_half_hour_of_a_year_and_far_years_agree_with_zoneinfo(zone):
    moments = [datetime(2026, 1, 1) + timedelta(minutes=30 * step) for step in range(17_520)]
    moments += [datetime(year, 12, 30, 12) for year in (2, 1883, 1969, 2011, 2038, 2500, 9998)]
    moments += [moment - timedelta(microseconds=1) for moment in moments[3000:4400]]

    assert converted(moments, zone).rows() == [expected(moment, zone) for moment in moments]


def test_a_sample_of_all_zones_agrees_with_zoneinfo():
    chance = random.Random(1)
    moments = [datetime(2026, 1, 1) + timedelta(seconds=chance.randrange(86_400 * 500)) for _ in range(30)]
    for zone in chance.sample(sorted(available_timezones()), 60):
        assert converted(moments, zone).rows() == [expected(moment, zone) for moment in moments], zone


@pytest.mark.parametrize("instants", [[], [None], [None, INSTANT]])
def test_missing_instants_stay_missing(instants):
    rows = pl.DataFrame({"at": instants}, schema={"at": TIMESTAMP})

    texts = rows.select(iso_text(pl.col("at"), VANCOUVER))["at"].to_list()

    assert texts == [instant and LOCAL.isoformat() for instant in instants]


@pytest.mark.parametrize(
    ("cell", "source"),
    [
        ("2026-12-01T07:30:00Z", "At"),
        (str(WALL), "At"),
        (str(WALL), "=TIMESTAMP(CONCAT(At, ''))"),
        (str(WALL), f"=CONVERT_TZ(At, '{VANCOUVER}', 'UTC')"),
        (str(WALL), "=CONVERT_TZ(At, Zone, 'UTC')"),
        (str(int(INSTANT.timestamp())), "At"),
    ],
)
def test_mapping_and_exports_follow_zoneinfo(project, tmp_path, csv, cell, source):
    project.configure(timezone=VANCOUVER)
    mapping = {"timestamp": source, "description": f"=FROM_UNIXTIME({INSTANT.timestamp()})", "clicks": "Clicks"}
    project.add("shop", mapping=mapping).collect(csv("At,Zone,Clicks", f"{cell},{VANCOUVER},1"))

    result = project.add("all", bundle={"datastreams": ["shop"]}).fetch(LOCAL.date(), LOCAL.date())

    assert result.to_polars().select("timestamp", "description").rows() == [(INSTANT, str(WALL))]
    assert LOCAL.isoformat() in result.export(tmp_path / "out.csv").read_text()
    assert WALL in list(openpyxl.load_workbook(result.export(tmp_path / "out.xlsx")).active.values)[1]


def test_listings_and_parquet_files_follow_zoneinfo(tmp_path):
    rows = pl.DataFrame({"at": [INSTANT]}).with_columns(pl.col("at").dt.convert_time_zone(VANCOUVER))
    rows.write_parquet(tmp_path / "rows.parquet")

    assert str(LOCAL) in text_table(rows)
    assert str(LOCAL) in html_table(rows)
    assert str(records_of(rows)[0]["at"]) == str(LOCAL)
    assert Pager(rows.lazy(), 10).page(Query(str(WALL))).total == 1
    assert bk.read(tmp_path / "rows.parquet")["at"].tolist() == [str(LOCAL)]


SOURCES = [
    "Whole",
    "=TIMESTAMP(Whole)",
    "=CONCAT(At, ' ', Zone)",
    "=CONVERT_TZ(At, Zone, 'UTC')",
    "=CONVERT_TZ(At, '{}', 'UTC')",
]


def noon_in(project, csv, name, source, **settings):
    stream = project.add("pay", mapping={"timestamp": source.format(name), "clicks": "Clicks"}, **settings)
    stream.collect(csv("At,Zone,Whole,Clicks", f"2026-01-15 12:00:00,{name},2026-01-15 12:00:00 {name},1"))
    return stream


def hours_ahead(stream):
    (instant,) = stream.test_mapping().rows["timestamp"]
    return (datetime(2026, 1, 15, 12, tzinfo=UTC) - instant) / timedelta(hours=1)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("name", "timezone", "hours"),
    [
        ("AEST", None, 10),
        ("CLT", None, -4),
        ("WITA", None, 8),
        ("PST", "Europe/Berlin", -8),
        ("CST", "Asia/Taipei", 8),
        ("CST", "America/Mexico_City", -6),
        ("IST", "Asia/Calcutta", 5.5),
        ("IST", "Europe/Dublin", 1),
        ("GST", "Asia/Dubai", 4),
        ("AST", "Asia/Qatar", 3),
    ],
)
def test_an_abbreviation_means_the_same_in_a_cell_and_in_a_formula(project, csv, source, name, timezone, hours):
    assert hours_ahead(noon_in(project, csv, name, source, timezone=timezone)) == hours


@pytest.mark.parametrize("source", SOURCES)
def test_an_abbreviation_that_the_timezone_does_not_settle_asks(project, csv, source):
    # Amsterdam has Ireland's offset in winter, which proves nothing. Skipping errors must not drop the row.
    stream = noon_in(project, csv, "IST", source, timezone="Europe/Amsterdam", errors="skip")

    with pytest.raises(Question, match="IST has several meanings") as asked:
        stream.process()

    assert [(answer.setting, answer.value) for answer in asked.value.answers] == [
        ("timezone", zone) for zone in ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem")
    ]


@pytest.mark.parametrize("name", ["CST", "IST", "AST", "GST", "AMT"])
def test_every_answer_settles_its_abbreviation(project, csv, name):
    stream = noon_in(project, csv, name, "Whole")
    with pytest.raises(Question) as asked:
        stream.process()

    for answer in asked.value.answers:
        stream.configure(timezone=answer.value)
        standard = datetime(2026, 7 if answer.value == "Europe/Dublin" else 1, 15, tzinfo=ZoneInfo(answer.value))
        assert hours_ahead(stream) == standard.utcoffset() / timedelta(hours=1)


def test_a_row_that_a_formula_or_filter_deals_with_asks_nothing(project, csv):
    source = "=IF(Zone = 'IST', CONVERT_TZ(At, 'Asia/Kolkata', 'UTC'), CONVERT_TZ(At, Zone, 'UTC'))"
    stream = noon_in(project, csv, "IST", source)
    assert hours_ahead(stream) == 5.5

    stream.configure(mapping={"timestamp": "Whole"}, filters=["Zone <> 'IST'"])
    assert len(stream.test_mapping().rows) == 0


def test_the_day_of_a_time_needs_no_zone():
    assert bk.evaluate("DATE('2026-01-15 12:00:00 CST')") == date(2026, 1, 15)
