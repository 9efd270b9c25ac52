from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from deltalake import DeltaTable

import bundlekit as bk

HEADER = "Day,Campaign,Cost"
MAPPING = {"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}
UPSERT = {"strategy": "upsert", "keys": ["date", "campaign_id"]}


@pytest.fixture
def ads(project):
    return project.add("ads", mapping=MAPPING)


def load(stream, *files, **given):
    stream.collect(list(files), **given)
    return stream.process()


def costs(stream):
    return stream.table()["cost"].tolist()


def test_deltalake_and_polars_open_the_table_alone(ads, csv):
    load(ads, csv(HEADER, "2026-04-01,007,1.10", "2026-04-02,8,2.20", name="april.csv"))
    expected = (date(2026, 4, 1), "007", Decimal("1.10"), "20260401", "april.csv", 2)

    first_day = pl.scan_delta(ads.table_location).filter(pl.col("date_yyyymmdd") == "20260401").collect()
    whole = DeltaTable(ads.table_location).to_pyarrow_dataset().to_table().sort_by("date").to_pylist()

    assert first_day.rows() == [expected]
    assert (len(whole), tuple(whole[0].values())) == (2, expected)


def test_table_takes_a_range_columns_lineage_and_a_file(ads, csv):
    load(ads, csv(HEADER, "2026-04-01,1,1", "2026-04-02,1,2", name="a.csv"), csv(HEADER, "2026-04-03,1,3"))
    assert list(ads.table()) == ["date", "campaign_id", "cost", "date_yyyymmdd"]
    chosen = ads.table("2026-04-02", "2026-04-02", columns=["cost"], lineage=True)
    assert chosen.to_dict("records") == [{"cost": 2, "dt_file": "a.csv", "dt_row": 3}]
    assert ads.table(file="a.csv")["cost"].tolist() == [1, 2]
    assert ads.table(start="2027-01-01").empty
    with pytest.raises(bk.BundlekitError, match="Closest: 'cost'"):
        ads.table(columns=["cots"])


def test_a_dry_run_shows_what_would_change_and_changes_nothing(ads, csv):
    ads.configure(write={"strategy": "overwrite_by_date_range"}, **{"mapping.currency": "Currency"})
    header = f"{HEADER},Currency"
    load(ads, csv(header, "2026-04-01,1,1,EUR", "2026-04-01,2,100,JPY", "2026-04-02,1,2,EUR", "2026-04-03,1,4,EUR"))
    ads.collect(csv(header, "2026-04-01,1,1,EUR", "2026-04-01,2,150,JPY", "2026-04-03,1,4,EUR", "2026-04-03,3,8,EUR"))
    log = len(ads.log())

    preview = ads.process(dry_run=True)

    assert (preview.added, preview.changed, preview.removed, preview.emptied_days) == (1, 1, 1, [date(2026, 4, 2)])
    assert preview.examples()[["change", "cost"]].to_numpy().tolist() == [
        ["added", 8],
        ["changed from", 100],
        ["changed to", 150],
        ["removed", 2],
    ]
    assert preview.totals()[["table", "currency", "cost"]].to_numpy().tolist() == [
        ["before", "EUR", 7],
        ["before", "JPY", 100],
        ["after", "EUR", 13],
        ["after", "JPY", 150],
    ]
    assert (costs(ads), len(ads.log())) == ([1, 100, 2, 4], log)
    assert ads.process().to_dict() == preview.to_dict() | {"dry_run": False}


def test_deleting_brings_back_what_was_overwritten_and_rewrites_only_those_days(ads, csv):
    ads.configure(write=UPSERT)
    load(ads, csv(HEADER, "2026-04-01,1,1", "2026-04-02,1,2", "2026-04-03,1,3"))
    load(ads, csv(HEADER, "2026-04-02,1,20", name="restated.csv"))
    before = set(DeltaTable(ads.table_location).file_uris())

    assert ads.delete("restated.csv", dry_run=True).changed == 1
    assert costs(ads) == [1, 20, 3]
    ads.delete("restated.csv")

    assert costs(ads) == [1, 2, 3]
    assert len(before - set(DeltaTable(ads.table_location).file_uris())) == 1
    ads.restore("restated.csv")
    assert costs(ads) == [1, 20, 3]
    assert ads.log()["action"].tolist() == ["collect", "process", "collect", "process", "delete", "restore"]


def test_many_waiting_files_go_in_one_commit(ads, csv):
    load(ads, *(csv(HEADER, f"2026-04-{day},1,1") for day in range(10, 30)))
    assert DeltaTable(ads.table_location).version() == 0


def test_a_given_range_is_overwritten_whole(ads, csv):
    ads.configure(write={"strategy": "overwrite_by_date_range", "allow_empty": True})
    load(ads, csv(HEADER, *(f"2026-04-0{day},1,{day}" for day in range(1, 7))))
    load(ads, csv(HEADER, "2026-04-03,1,30"), start="2026-04-02", end="2026-04-04")
    assert costs(ads) == [1, 30, 5, 6]
    load(ads, csv(HEADER), start="2026-04-05", end="2026-04-05")
    assert costs(ads) == [1, 30, 6]


def test_rows_that_share_a_key_collapse_only_if_their_raw_rows_are_identical(ads, csv):
    ads.configure(write=UPSERT)
    load(ads, csv(f"{HEADER},Ad", "2026-04-01,1,5,x", "2026-04-01,1,5,x"))
    assert ads.files()[["transactions", "duplicates"]].to_numpy().tolist() == [[1, 1]]

    with pytest.raises(bk.BundlekitError, match="rows 2 and 3"):
        load(ads, csv(f"{HEADER},Ad", "2026-04-02,1,5,x", "2026-04-02,1,5,y"))
    ads.configure(**{"write.on_duplicate": "last"}).process()
    assert ads.table(lineage=True)["dt_row"].tolist() == [3, 3]


def test_two_iterations_of_one_row_cannot_share_a_key(ads, csv):
    ads.configure(write=UPSERT, iterations=[{"ledger_account": "1"}, {"ledger_account": "2"}])
    with pytest.raises(bk.BundlekitError, match=r"row 2 .* makes several rows"):
        load(ads, csv(HEADER, "2026-04-01,1,5"))


def test_good_rows_are_stored_and_bad_ones_are_listed_once(ads, csv):
    with pytest.raises(bk.BundlekitError, match=r"1 row of bad\.csv"):
        load(ads, csv(HEADER, "2026-04-01,1,1", "2026-04-01,2,lots", name="bad.csv"))
    assert costs(ads) == [1]
    assert ads.errors().drop(columns="message").to_numpy().tolist() == [["bad.csv", 3, "cost", "lots"]]
    load(ads, csv(HEADER, "2026-04-02,1,2"))
    ads.delete("bad.csv")
    assert ads.errors().empty


def test_a_refused_file_does_not_hold_up_the_others(ads, csv):
    with pytest.raises(bk.BundlekitError, match=r"empty date.*Not processed: dayless\.csv"):
        load(ads, csv(HEADER, ",1,1", "2026-04-01,9,4", name="dayless.csv"), csv(HEADER, "2026-04-02,1,2"))
    assert costs(ads) == [2]

    ads.configure(skip={"date": "empty", "campaign_id": ["9"]}).process()
    assert (costs(ads), ads.files()["filtered"].tolist()) == ([2], [2, 0])


def test_a_failed_rebuild_leaves_the_old_table(ads, csv):
    load(ads, csv(HEADER, "2026-04-01,1,1", "2026-04-01,2,2"))
    location = ads.table_location
    for wrong in ({"mapping.cost": "Spend"}, {"mapping.cost": "Cost", "write": {"strategy": "upsert", "keys": "date"}}):
        with pytest.raises(bk.BundlekitError, match="stays as it was"):
            ads.configure(**wrong).process()
        with pytest.raises(bk.BundlekitError, match="stays as it was"):
            ads.table()
        assert sorted(pl.read_delta(location)["cost"]) == [1, 2]
    assert costs(ads.configure(write=None)) == [1, 2]


def test_a_changed_type_or_field_changes_the_columns(project, csv):
    project.configure(fields={"reach": "text"})
    stream = project.add("ads", mapping={"reach": "Reach"})
    load(stream, csv("Day,Reach", "2026-04-01,007"))
    project.configure(fields={"reach": "integer"})
    assert stream.configure(**{"mapping.date": "Day"}).process(dry_run=True).rows_after == 1
    stream.process()
    assert pl.read_delta(stream.table_location).row(0)[:3] == (7, date(2026, 4, 1), "20260401")


def test_without_a_mapping_columns_are_text_and_letter_case_makes_no_new_one(project, csv):
    raw = project.add("raw", write={"strategy": "upsert", "keys": ["id"]})
    load(raw, csv('Id,"Cost (€), net"', "007,1", "8,2"))
    load(raw, csv('ID,"COST (€), NET"', "007,3"))
    assert raw.table().to_numpy().tolist() == [["8", "2"], ["007", "3"]]
    assert pl.read_delta(raw.table_location).height == 2


@pytest.mark.parametrize("name", ["dt_row", "DT_FILE", "date_yyyymmdd", "dt_datasource"])
def test_a_column_with_a_reserved_name_is_refused(project, csv, name):
    with pytest.raises(bk.BundlekitError, match="reserved"):
        load(project.add("raw"), csv(f"a,{name}", "x,1"))


def test_a_date_range_strategy_refuses_a_file_without_a_date_key(project, csv):
    with pytest.raises(bk.BundlekitError, match="needs a date key"):
        load(project.add("raw", write={"strategy": "overwrite_by_date_range"}), csv("a,b", "x,1"))


def test_suggested_keys_are_a_smallest_set_that_no_two_days_share(ads, csv):
    ads.configure(mapping=MAPPING | {"campaign_name": "Name", "country": "Country"})
    header, lines = "Day,Campaign,Name,Country,Cost", ["1,Brand,NL,1", "1,Brand,DE,2", "2,Brand,NL,3", "2,Brand,NL,3"]
    ads.collect(csv(header, *(f"2026-04-01,{line}" for line in lines)))
    assert ads.suggest_keys() == ["date", "campaign_id", "country"]
    ads.collect(csv(header, *(f"2026-04-02,{line}" for line in lines)))
    assert ads.suggest_keys() == ["date", "campaign_id", "country"]
    assert ads.check_keys(ads.suggest_keys()) == []
    assert "share a key" in ads.check_keys(["date", "campaign_id"])[0]

    ads.collect(csv(header, "2026-04-03,1,Brand,NL,1", "2026-04-03,1,Brand,NL,2"))
    with pytest.raises(bk.BundlekitError, match="further column"):
        ads.suggest_keys()


def test_deleting_the_first_file_does_not_let_moved_columns_through(ads, csv):
    ads.configure(mapping={"date": "Day", "cost": "=__column3__ * 1"})
    load(ads, csv(HEADER, "2026-04-01,1,5", name="first.csv"))
    ads.delete("first.csv")
    with pytest.raises(bk.BundlekitError, match="have moved"):
        load(ads, csv("Day,Campaign,Clicks,Cost", "2026-04-02,1,500,5"))


def test_process_raises_when_another_row_fails_than_before(ads, csv):
    with pytest.raises(bk.BundlekitError):
        load(ads, csv("Day,Campaign,Cost,Spend", "2026-04-01,1,lots,1", "2026-04-01,2,2,lots"))
    ads.configure(**{"mapping.campaign_name": "Campaign"}).process()
    with pytest.raises(bk.BundlekitError, match="row 3"):
        ads.configure(**{"mapping.cost": "Spend"}).process()


def test_an_id_that_a_spreadsheet_has_rounded_is_a_row_error(ads, csv):
    ads.configure(errors="skip")
    load(ads, csv(HEADER, "2026-04-01,1.20253E+17,1", '2026-04-01,"1,2E+17",2', "2026-04-01,12E345,4", "2026-04-01,,8"))
    assert costs(ads) == [4, 8]
    assert ads.errors()["value"].tolist() == ["1.20253E+17", "1,2E+17"]


@pytest.mark.parametrize(("gathered_rows", "files_a_day"), [(1000, 1), (50, 1), (4, 3)])
def test_an_export_sorted_by_campaign_is_gathered_by_day(ads, csv, monkeypatch, gathered_rows, files_a_day):
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 30)
    monkeypatch.setattr("bundlekit.tables.parts.GATHERED_ROWS", gathered_rows)
    load(ads, csv(HEADER, *(f"2026-04-{day:02},{one},{100 * day + one}" for one in range(10) for day in range(1, 31))))
    assert costs(ads) == [100 * day + one for day in range(1, 31) for one in range(10)]
    assert len(DeltaTable(ads.table_location).file_uris()) == 30 * files_a_day


def test_long_runs_of_days_keep_their_rows(ads, csv):
    days = ["2026-04-01"] * 9000 + ["never"] + ["2026-04-02"] * 2000 + ["2026-04-01"]
    load(ads.configure(errors="skip"), csv(HEADER, *(f"{day},1,1" for day in days)))
    assert ads.table()["date_yyyymmdd"].value_counts().to_dict() == {"20260401": 9001, "20260402": 2000}
    assert ads.errors()["row"].tolist() == [9002]
