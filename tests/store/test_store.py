import shutil
import sqlite3
import threading
from contextlib import closing

import polars as pl
import pytest
from deltalake import DeltaTable

import bundlekit as bk
from bundlekit.errors import Cancelled
from bundlekit.workers.local import watching

HEADER = "Day,Campaign,Cost"


@pytest.fixture
def ads(project, csv):
    ads = project.add("ads", mapping={"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}, errors="skip")
    ads.collect([csv(HEADER, "2026-04-01,1,1", "2026-04-02,1,lots", name="a.csv"), csv(HEADER, "2026-04-03,1,2")])
    ads.process()
    return ads


def costs(stream):
    return stream.table()["cost"].tolist()


def first(project, pattern):
    return sorted((project.folder / "data").glob(pattern))[0]


@pytest.mark.parametrize("name", ["moved", "copy [1]", "a=b *é #?", "my%20project [1]"])
def test_a_copied_project_works_on_its_own(project, ads, csv, tmp_path, name):
    shutil.copytree(project.folder, tmp_path / name)
    copy = bk.Project(tmp_path / name)["ads"]
    copy.collect(csv(HEADER, "2026-04-04,1,4"))
    copy.process()
    assert costs(ads) == [1, 2]
    shutil.rmtree(project.folder)
    copy.delete("a.csv")
    assert costs(copy) == [2, 4]
    assert copy.project.check().ok


def test_a_newer_format_is_refused(project, ads):
    with closing(sqlite3.connect(project.folder / "data" / "catalog.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(bk.BundlekitError, match=r"format version 99.*Upgrade"):
        bk.Project(project.folder)


def test_threads_take_turns(project, ads, csv):
    def load(path):
        stream = bk.Project(project.folder)["ads"]
        stream.collect(path)
        stream.process()

    threads = [threading.Thread(target=load, args=[csv(HEADER, f"2026-05-0{day},1,8")]) for day in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert costs(ads) == [1, 2, 8, 8, 8, 8]


@pytest.mark.parametrize("verb", ["collect", "fetch", "process", "delete"])
def test_cancelling_at_any_step_changes_nothing(project, ads, csv, verb):
    ads.collect(csv(HEADER, "2026-04-01,2,4", name="second.csv"))
    bundle, path = project.add("all", bundle={"datastreams": ["ads"]}), csv(HEADER, "2026-04-09,1,8")
    if verb == "delete":
        ads.process()
    calls = {
        "collect": lambda: ads.collect(path),
        "fetch": lambda: bundle.fetch(20260401, 20260430),
        "process": ads.process,
        "delete": lambda: ads.delete("second.csv"),
    }

    def state():
        return costs(ads), ads.files()["status"].tolist(), len(bundle.files())

    def cancel_after(steps):
        def watcher(*_):
            if next(steps, None) is None:
                raise Cancelled("stopped")

        return watching(watcher)

    before = state()
    for allowed in range(100):
        try:
            with cancel_after(iter(range(allowed))):
                calls[verb]()
            break
        except Cancelled:
            assert state() == before
    assert allowed > 0
    assert state() != before
    assert project.check().ok


def holding(column, folder):
    return next(path for path in folder.iterdir() if column in pl.read_parquet_schema(path))


def change_a_cost(path):
    pl.read_parquet(path).with_columns(pl.col("cost") * 2).write_parquet(path)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("rows/*", lambda folder: holding("cost", folder).unlink()),
        ("rows/*", lambda folder: holding("cost", folder).write_bytes(b"junk")),
        ("rows/*", lambda folder: change_a_cost(holding("cost", folder))),
        ("rows/*", lambda folder: holding("value", folder).unlink()),
        ("tables/*/*.parquet", lambda path: path.unlink()),
        ("tables/*/*.parquet", change_a_cost),
        ("tables/*/_delta_log/*.json", lambda path: path.write_text("{")),
        ("tables/*", lambda path: DeltaTable(path).delete("cost > 1")),
        ("tables", shutil.rmtree),
    ],
)
def test_check_finds_damage_and_repairs_it_from_the_originals(project, ads, pattern, damage):
    assert project.check().ok
    damage(first(project, pattern))

    assert "--repair" in project.check().problems[0]
    assert project.check(repair=True).repaired

    assert project.check().ok
    assert (costs(ads), len(ads.errors())) == ([1, 2], 1)


def test_a_damaged_original_is_named_and_collecting_it_again_mends_it(project, csv):
    path = csv("a,b", "1,2", name="mine.csv")
    project.add("raw").collect(path)
    first(project, "originals/*").write_text("a,b\n1,3\n")
    assert "mine.csv" in project.check(repair=True).problems[0]
    project["raw"].collect(path)
    assert project.check().ok


def test_changed_settings_are_no_damage(project, ads):
    ads.configure(filters=["Campaign = '2'"])
    checkup = project.check()
    assert checkup.ok
    assert "next process()" in checkup.notes[0]


def test_compacting_merges_data_files_and_keeps_undo(project, csv, monkeypatch):
    monkeypatch.setattr("bundlekit.files.batches.BATCH_ROWS", 2)
    ads = project.add("ads", mapping={"date": "Day", "cost": "Cost"}, write={"strategy": "overwrite"})
    for start in (0, 10):
        ads.collect(csv("Day,Cost", *(f"2026-04-01,{start + cost}" for cost in range(6)), name=f"{start}.csv"))
        ads.process()

    compacted = project.compact()

    assert compacted.merged == 3 and compacted.freed_bytes > 0
    assert len(list((project.folder / "data").glob("tables/*/*.parquet"))) == 1
    assert costs(ads) == list(range(10, 16))
    ads.delete("10.csv")
    assert costs(ads) == list(range(6))


def test_deleted_files_are_freed_only_when_asked(project, csv):
    raw = project.add("raw")
    raw.collect([csv("Date,x", "2026-04-01,forget-me", name="a.csv"), csv("Date,x", "2026-04-02,keep-me")])
    raw.process()
    raw.delete("a.csv")
    project.compact()
    raw.restore("a.csv")
    raw.delete("a.csv")

    assert project.compact(deleted_files=True).purged == ["a.csv"]

    assert not any(b"forget-me" in path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    with pytest.raises(bk.BundlekitError, match="Collect it again"):
        raw.restore("a.csv")
    raw.process()
    assert raw.table()["x"].tolist() == ["keep-me"]
    assert project.check().ok


def test_a_deletion_brings_back_rows_that_were_compared_together_with_another_days(project, csv):
    write = {"strategy": "upsert", "keys": ["date", "campaign_id"]}
    ads = project.add("ads", mapping={"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}, write=write)
    ads.collect(csv(HEADER, "2026-04-01,a,1", "2026-04-01,b,2", "2026-04-02,a,4", "2026-04-02,b,8"))
    ads.collect([csv(HEADER, "2026-04-01,a,16"), csv(HEADER, "2026-04-02,a,32", name="wrong.csv")])
    ads.process()
    ads.delete("wrong.csv")

    fetched = project.add("all", bundle={"datastreams": ["ads"]}).fetch(20260401, 20260402)

    assert sorted(fetched.to_polars()["cost"]) == sorted(costs(ads)) == [2, 4, 8, 16]
