"""Faults that the users of other tools have met, each with its right result."""

import os
import subprocess
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import bundlekit as bk

ADS = {"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}
PAYMENTS = {
    "transactionid": "Id",
    "timestamp": "Time",
    "amount": "=TO_MINOR_UNITS(Gross, Currency)",
    "currency": "Currency",
    "status": "Status",
}
PAYMENT_HEADER = "Id,Time,Gross,Currency,Status"


def rows(stream, *columns):
    return stream.scan(columns=columns).collect().rows()


def load(stream, *files):
    stream.collect(list(files))
    return stream.process()


def upsert(*keys):
    return {"strategy": "upsert", "keys": list(keys)}


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", f"import sys, os, bundlekit as bk\n{code}", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def test_empty_key(project, csv):
    ads = project.add("ads", mapping=ADS | {"country": "Country"}, write=upsert("date", "campaign_id", "country"))
    load(ads, csv("Day,Campaign,Country,Cost", "2026-04-01,1,,2.50"))
    load(ads, csv("Day,Campaign,Country,Cost", "2026-04-01,1,,3.50"))
    assert rows(ads, "country", "cost") == [(None, Decimal("3.50"))]


def test_key_too_coarse(project, csv):
    ads = project.add("ads", mapping=ADS | {"ad_id": "Ad"}, write=upsert("date", "ad_id"))
    with pytest.raises(bk.BundlekitError, match=r"share a key.*ad_id is empty"):
        load(ads, csv("Day,Campaign,Ad,Cost", "2026-04-01,1,,1", "2026-04-01,2,,2", "2026-04-01,3,,4"))
    assert ads.table().empty
    assert ads.files()["status"].tolist() == ["Not processed"]


def test_duplicate_new_key(project, csv):
    ads = project.add("ads", mapping=ADS, write=upsert("date", "campaign_id"))
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,1"))
    with pytest.raises(bk.BundlekitError, match="rows 2 and 4"):
        load(ads, csv("Day,Campaign,Cost", "2026-04-01,2,5", "2026-04-01,1,9", "2026-04-01,2,6"))
    assert rows(ads, "campaign_id", "cost") == [("1", 1)]


def test_large_merge(project):
    ads = project.add("ads", mapping=ADS, write=upsert("date", "campaign_id"), deduplicate_files=False)
    table = pl.select(Day=pl.lit("2026-04-01"), Campaign=pl.int_range(200_000), Cost=pl.int_range(200_000) % 97)
    load(ads, table)
    before = ads.scan().collect()
    load(ads, table)
    assert before.height == 200_000
    assert ads.scan().collect().equals(before)


def rolling(csv):
    first = csv("Day,Campaign,Cost", *(f"2026-04-0{day},1,100" for day in range(1, 8)), name="z.csv")
    second = csv("Day,Campaign,Cost", *(f"2026-04-0{day},1,102" for day in range(2, 9)), name="a.csv")
    os.utime(second, (0, 0))
    return [first, second]


@pytest.mark.parametrize("step", [1, -1])
def test_rolling_export(project, csv, step):
    ads = project.add("ads", mapping=ADS, overlap="newest")
    load(ads, *rolling(csv)[::step])
    fetched = project.add("all", bundle={"datastreams": ["ads"]}).fetch("2026-04-01", "2026-04-30")
    assert ads.table()["cost"].tolist() == fetched.to_pandas()["cost"].tolist() == [100] + [102] * 7


def test_rolling_export_with_no_setting(project, csv):
    ads = project.add("ads", mapping=ADS)
    ads.collect(rolling(csv))
    bundle = project.add("all", bundle={"datastreams": ["ads"]})
    for attempt in (lambda: bundle.fetch("2026-04-01", "2026-04-30"), ads.process):
        with pytest.raises(bk.Question, match=r"z\.csv and a\.csv.*2026-04-02 to 2026-04-07"):
            attempt()


def test_late_row(project, csv):
    payments = project.add("payments", mapping=PAYMENTS)
    lines = [f"T{day},2026-04-0{day} 10:00:00,5.00,EUR,Completed" for day in (1, 3, 2)]
    load(payments, csv(PAYMENT_HEADER, *lines[:2]))
    load(payments, csv(PAYMENT_HEADER, *lines))
    assert rows(payments, "transactionid") == [("T1",), ("T2",), ("T3",)]


def test_status_changes(project, csv):
    payments = project.add("payments", mapping=PAYMENTS)
    for status in ("Pending", "Completed"):
        load(payments, csv(PAYMENT_HEADER, f"T1,2026-04-01 10:00:00,100.00,EUR,{status}"))
    assert rows(payments, "amount", "status") == [(10000, "Completed")]
    assert payments.files()[["transactions", "duplicates"]].to_numpy().tolist() == [[0, 1], [1, 0]]


def test_two_accounts(project, csv):
    ads = project.add("ads", mapping={"date": "Day", "campaign_name": "Campaign", "cost": "Cost"})
    lines = ["2026-04-01,North,Brand,10", "2026-04-01,South,Brand,20"]
    with pytest.raises(bk.Question, match="overlap"):
        load(ads, *(csv("Day,Account,Campaign,Cost", line, name="Campaign report.csv") for line in lines))
    ads.configure(**{"mapping.account_id": "Account"}).process()
    assert sorted(rows(ads, "account_id", "cost")) == [("North", 10), ("South", 20)]


def test_downloaded_twice(project, csv):
    ads = project.add("ads", mapping=ADS, write={"strategy": "overwrite"})
    first = csv("Day,Campaign,Cost", "2026-04-01,1,1", name="report.csv")
    later = csv("Day,Campaign,Cost", "2026-04-01,1,2", name="report (1).csv")
    for path in (first, later):
        os.utime(path, (1e9, 1e9))
    load(ads, later, first)
    assert rows(ads, "cost") == [(2,)]


def test_collecting_again(project, csv):
    ads = project.add("ads", mapping=ADS)
    path = csv("Day,Campaign,Cost", "2026-04-01,1,1")
    ads.collect(path.parent)
    again = ads.collect(path.parent)
    os.utime(path, (2e9, 2e9))
    for result in (again, ads.collect(path.parent)):
        assert "nothing new" in repr(result)
        assert [name for name, _ in result.skipped] == [path.name]
    assert len(ads.files()) == 1


@pytest.mark.parametrize("deduplicate", [True, False])
def test_equal_payments(project, csv, deduplicate):
    payments = project.add("payments", mapping=PAYMENTS, deduplicate_files=deduplicate)
    path = csv(PAYMENT_HEADER, *["T1,2026-04-01 10:00:00,9.99,EUR,Completed"] * 2)
    load(payments, path)
    load(payments, path)
    assert rows(payments, "amount") == [(999,), (999,)]


def test_repeated_id(project, csv):
    payments = project.add("payments", mapping=PAYMENTS)
    steps = [("-5.00", "Hold"), ("5.00", "Release"), ("-5.00", "Refund")]
    load(payments, csv(PAYMENT_HEADER, *(f"T1,2026-04-01 10:00:00,{gross},EUR,{kind}" for gross, kind in steps)))
    assert rows(payments, "status") == [("Hold",), ("Release",), ("Refund",)]


def test_edited_formula(project, csv):
    payments = project.add("payments", mapping=PAYMENTS | {"description": "=LOWER(Status)"})
    load(payments, csv(PAYMENT_HEADER, "T1,2026-04-01 10:00:00,1.00,EUR,Paid", "T2,2026-04-02 10:00:00,1.00,EUR,Open"))
    payments.configure(**{"mapping.description": "=UPPER(Status)"}).process()
    assert rows(payments, "description") == [("PAID",), ("OPEN",)]


def test_failed_overwrite(project, csv):
    ads = project.add("ads", mapping=ADS, write={"strategy": "overwrite"})
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,1", "2026-04-01,2,2", "2026-04-01,3,3"))
    with pytest.raises(bk.BundlekitError, match=r"row 3.*lots"):
        load(ads, csv("Day,Campaign,Cost", "2026-04-02,1,1", "2026-04-02,2,lots"))
    assert rows(ads, "cost") == [(1,), (2,), (3,)]


def test_nothing_new(project, csv):
    ads = project.add("ads", mapping=ADS, write={"strategy": "overwrite"})
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,1"))
    assert "nothing to process" in repr(ads.process())
    assert rows(ads, "cost") == [(1,)]


@pytest.mark.parametrize("strategy", ["append", "overwrite", "overwrite_by_date_range", "upsert"])
def test_header_only(project, csv, strategy):
    ads = project.add("ads", mapping=ADS, write={"strategy": strategy, "keys": ["date"]})
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,1"))
    before = ads.scan().collect()
    if strategy.startswith("overwrite"):
        with pytest.raises(bk.BundlekitError, match="allow_empty"):
            load(ads, csv("Day,Campaign,Cost"))
    else:
        load(ads, csv("Day,Campaign,Cost"))
    assert ads.scan().collect().equals(before)
    assert ads.scan().collect_schema() == before.schema


def test_columns_drift(project, csv):
    raw = project.add("raw")
    load(raw, csv("id,cost", "a,1", name="2026-04-01.csv"))
    load(raw, csv("cost,id,clicks", "2,b,7", name="2026-04-02.csv"))
    assert rows(raw, "id", "cost", "clicks") == [("a", "1", None), ("b", "2", "7")]


def test_column_inserted(project, csv):
    ads = project.add("ads", mapping={"date": "Day", "cost": "=__column3__ * 1"})
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,5"))
    with pytest.raises(bk.BundlekitError, match=r"__column3__.*'Cost'.*'Campaign'"):
        load(ads, csv("Day,Account,Campaign,Cost", "2026-04-02,9,1,5"))
    assert rows(ads, "cost") == [(5,)]


def test_long_ids(project, csv):
    ads, ids = project.add("ads", mapping=ADS), ["120210000000000001", "120210000000000002", ""]
    load(ads, csv("Day,Campaign,Cost", *(f"2026-04-01,{id},1" for id in ids)))
    assert rows(ads, "campaign_id") == [(ids[0],), (ids[1],), (None,)]


def test_leading_zeros(project, csv):
    ads = project.add("ads", mapping=ADS, write=upsert("campaign_id"))
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,007,1", "2026-04-01,07,1", "2026-04-01,7,1"))
    assert rows(ads, "campaign_id") == [("007",), ("07",), ("7",)]


def test_day_and_month(project, csv):
    ads = project.add("ads", mapping=ADS)
    with pytest.raises(bk.Question, match="date_format"):
        load(ads, csv("Day,Campaign,Cost", "03/04/2026,1,1"))
    load(ads, csv("Day,Campaign,Cost", "13/04/2026,1,1"))
    assert rows(ads, "date") == [(date(2026, 4, 3),), (date(2026, 4, 13),)]


def test_machines_zone(tmp_path, csv):
    path = csv("Time", "2026-04-01 23:30 -05:00", "2026-04-01 23:30")
    code = (
        "stream = bk.Project.create(sys.argv[1]).add('s', mapping={'timestamp': 'Time'})\n"
        "stream.collect(sys.argv[2]); stream.process(); print(stream.scan().collect().write_csv(), end='')"
    )
    runs = [python(code, tmp_path / zone[:4], path, TZ=zone) for zone in ("Asia/Tokyo", "America/Los_Angeles")]
    for run in runs:
        assert run.communicate()[0].splitlines()[1:] == [
            "2026-04-01T23:30:00.000000+0000,20260401",
            "2026-04-02T04:30:00.000000+0000,20260402",
        ]


def test_minor_units(project, csv):
    payments, amounts = project.add("payments", mapping=PAYMENTS), ["500,JPY", "5.00,EUR", "1.250,KWD", "19.99,EUR"]
    load(payments, csv(PAYMENT_HEADER, *(f"T,2026-04-01 10:00:00,{amount},Paid" for amount in amounts)))
    assert rows(payments, "amount") == [(500,), (500,), (1250,), (1999,)]


def test_thousands(project, csv):
    ads = project.add("ads", mapping=ADS)
    load(ads, csv("Day;Campaign;Cost", "2026-04-01;1;-1.000", "2026-04-01;2;1.488,69"))
    assert rows(ads, "cost") == [(-1000,), (Decimal("1488.69"),)]


def test_total_row(project, csv):
    ads = project.add("ads", mapping=ADS)
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,10.00", "2026-04-01,2,20.00", "Total,,30.00"))
    assert ads.table()["cost"].sum() == 30
    assert ads.details().left_out()["row"].tolist() == [4]


def test_rows_widen(project, csv):
    with pytest.raises(bk.BundlekitError, match=r"(?i)(row|line) 3"):
        project.add("raw").collect(csv("a,b", "1,2", "1,2,3", "4,5,6"))


def test_half_written_file(project):
    inbox = project.folder / "inbox"
    inbox.mkdir()
    ads = project.add("ads", mapping=ADS, connector={"type": "files", "url": "inbox"})
    for ending in ("12", "1234.50\n"):
        (inbox / "day.csv").write_text(f"Day,Campaign,Cost\n2026-04-01,1,{ending}")
        ads.collect()
        ads.process()
    assert rows(ads, "cost") == [(Decimal("1234.50"),)]


def test_two_writers(project, csv):
    ads = project.add("ads", mapping=ADS)
    ads.collect([csv("Day,Campaign,Cost", f"2026-04-{day},1,1") for day in range(10, 30)])
    code = "stream = bk.Project(sys.argv[1])['ads']\nprint(len(stream.process().files))"
    runs = [python(code, project.folder) for _ in range(2)]
    assert sorted(int(run.communicate()[0]) for run in runs) == [0, 20]
    assert len(ads.table()) == 20


@pytest.mark.parametrize(
    ("dies_in", "status"), [("store.Store.conclude", "Complete"), ("tables.Table.commit", "Not processed")]
)
def test_crash(project, csv, dies_in, status):
    ads = project.add("ads", mapping=ADS)
    load(ads, csv("Day,Campaign,Cost", "2026-04-01,1,1"))
    ads.collect(csv("Day,Campaign,Cost", "2026-04-02,1,2"))
    code = (
        f"from bundlekit.store import store, tables\n{dies_in} = lambda *_, **__: os._exit(9)\n"
        "bk.Project(sys.argv[1])['ads'].process()"
    )
    with python(code, project.folder) as run:
        assert run.wait() == 9
    assert ads.files()["status"].tolist() == ["Complete", status]
    ads.process()
    assert rows(ads, "cost") == [(1,), (2,)]
    assert project.check().ok
