"""A catalog that is lost or old stops every call, costs no original, and is rebuilt from the journal."""

import shutil
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest

import bundlekit as bk
from bundlekit.errors import CatalogError

HEADER = "Day,Campaign,Cost"
MAPPING = {"date": "Day", "campaign_id": "Campaign", "cost": "Cost"}
FACTS = ["id", "name", "collected_at", "processed_at", "rows", "status", "used"]


def originals(project):
    return {path: path.read_bytes() for path in (project.folder / "data" / "originals").iterdir() if path.is_file()}


def everything(project):
    ads = project["ads"]
    return ads.files()[FACTS].astype(str).to_numpy().tolist(), ads.scan(lineage=True).collect().rows()


@pytest.mark.parametrize(
    ("loss", "storage"),
    [*product(["missing", "older"], [None, "../elsewhere"]), *product(["empty", "junk", "torn"], [None])],
)
def test_every_call_stops_and_repair_brings_all_files_back(project, csv, loss, storage):
    project.configure(storage=storage)
    catalog = project.folder / "data" / "catalog.sqlite"
    ads = project.add("first name", mapping=MAPPING)
    ads.collect(csv(HEADER, "2026-04-01,1,10", name="z.csv"))
    ads.process()
    yesterday = catalog.read_bytes()
    ads = project.rename("first name", "ads")
    for name, day in (("b.csv", 2), ("wrong.csv", 3)):
        ads.collect(csv(HEADER, f"2026-04-0{day},1,20", name=name))
    ads.process()
    ads.delete("wrong.csv")
    ads.collect(csv(HEADER, "2026-04-04,1,40", name="waiting.csv"))
    bundle = project.add("all", bundle={"datastreams": ["ads"]})
    bundle.fetch("2026-04-01", "2026-04-30")
    bundle.process()
    before, log = everything(project), ads.log()["message"].tolist()

    catalog.unlink()
    if loss != "missing":
        torn = yesterday[:4096].ljust(len(yesterday), b"x")
        catalog.write_bytes({"empty": b"", "junk": b"junk" * 5000, "torn": torn, "older": yesterday}[loss])
    project = bk.Project(project.folder)
    ads = project["ads"]
    calls = [ads.files, ads.table, ads.process, project.datastreams, lambda: project.compact(deleted_files=True)]
    for call in [*calls, lambda: ads.collect(csv(HEADER, "2026-04-09,1,1"))]:
        with pytest.raises(CatalogError, match=r"check\(repair=True\)"):
            call()
    assert not project.check().ok

    assert project.check(repair=True).ok

    assert everything(project) == before
    assert ads.log()["message"].tolist()[: len(log)] == log
    assert project["all"].table()["cost"].tolist() == [10, 20, 40]
    project.compact()
    ads.restore("wrong.csv")
    assert ads.table()["cost"].sum() == 50
    assert project.check().ok


def test_a_connector_goes_on_where_it_was(project, csv):
    inbox = csv(HEADER, "2026-04-01,1,10").parent
    ads = project.add("ads", mapping=MAPPING, connector={"type": "files", "url": str(inbox)})
    ads.collect()
    (project.folder / "data" / "catalog.sqlite").unlink()
    project.check(repair=True)
    again = ads.collect()
    assert (again.files, again.skipped) == ([], [])


def test_a_lost_journal_is_written_anew(project, csv):
    ads = project.add("ads", mapping=MAPPING)
    ads.collect(csv(HEADER, "2026-04-01,1,10"))
    shutil.rmtree(project.folder / "data" / "journal")
    ads.process()
    before = everything(project)
    (project.folder / "data" / "catalog.sqlite").unlink()
    assert project.check(repair=True).ok
    assert everything(project) == before


def test_compacting_folds_the_journal_and_forgets_a_removed_datastream(project, csv):
    catalog, ads = project.folder / "data" / "catalog.sqlite", project.add("ads", mapping=MAPPING)
    project.add("gone").collect(csv("a,b", "x,1", name="former-client.csv"))
    project.remove("gone", with_data=True)
    ads.collect(csv(HEADER, "2026-04-01,1,10"))
    yesterday = catalog.read_bytes()
    ads.process()
    before = everything(project)

    project.compact()

    (entry,) = (project.folder / "data" / "journal").iterdir()
    assert "former-client" not in entry.read_text()
    catalog.write_bytes(yesterday)
    with pytest.raises(CatalogError, match="older"):
        ads.files()
    assert project.check(repair=True).ok
    assert everything(project) == before


def test_check_notices_a_damaged_journal_while_the_catalog_can_still_mend_it(project, csv):
    ads = project.add("ads", mapping=MAPPING)
    ads.collect(csv(HEADER, "2026-04-01,1,10"))
    ads.process()
    before = everything(project)
    min((project.folder / "data" / "journal").iterdir()).write_text("{")

    assert "journal is damaged" in project.check().problems[0]
    assert project.check(repair=True).ok

    (project.folder / "data" / "catalog.sqlite").unlink()
    assert project.check(repair=True).ok
    assert everything(project) == before


def test_a_record_that_the_catalog_has_lost_comes_back(project, csv):
    project.add("ads", mapping=MAPPING).collect([csv(HEADER, f"2026-04-0{day},1,10") for day in (1, 2)])
    with closing(sqlite3.connect(project.folder / "data" / "catalog.sqlite")) as database, database:
        database.execute("DELETE FROM records WHERE kind = 'file' AND id = 2")
    project.compact(deleted_files=True)

    assert "differs from the journal" in project.check().problems[0]
    assert project.check(repair=True).ok
    assert project["ads"].files()["rows"].tolist() == [1, 1]


def test_an_original_that_neither_catalog_nor_journal_knows_is_kept_and_can_be_collected_again(project, csv, tmp_path):
    ads, data = project.add("ads", mapping=MAPPING), project.folder / "data"
    ads.collect(csv(HEADER, "2026-04-01,1,10"))
    backup = shutil.copytree(data, tmp_path / "backup", ignore=shutil.ignore_patterns("originals"))
    ads.collect(newer := csv(HEADER, "2026-04-02,1,20"))
    shutil.rmtree(data / "journal")
    shutil.copytree(backup, data, dirs_exist_ok=True)
    ads.process()
    project.compact(deleted_files=True)

    assert "1 original of which nothing is known" in project.check().problems[0]
    assert project.check(repair=True).ok

    (recovered,) = (data / "recovered").iterdir()
    assert recovered.read_bytes() == newer.read_bytes()
    ads.collect(recovered)
    ads.process()
    assert ads.table()["cost"].sum() == 30


def test_writing_a_journal_anew_leaves_other_folders_of_a_storage_alone(project, csv, tmp_path):
    (own := tmp_path / "shared" / "errors" / "mine.txt").parent.mkdir(parents=True)
    own.write_text("mine")
    project.configure(storage="../shared")
    project.add("ads", mapping=MAPPING).collect(csv(HEADER, "2026-04-01,1,10"))
    shutil.rmtree(tmp_path / "shared" / "journal")
    project["ads"].process()
    assert own.read_text() == "mine"


def test_originals_whose_catalog_was_lost_before_there_was_a_journal_are_handed_back(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "project")
    (folder / "data" / "catalog.sqlite").unlink()
    project = bk.Project(folder)
    stored = originals(project)
    with pytest.raises(CatalogError):
        project.compact()

    assert "recovered" in repr(project.check(repair=True))

    project.compact(deleted_files=True)
    assert {path.read_bytes() for path in (folder / "data" / "recovered").iterdir()} == set(stored.values())


def test_no_statement_needs_a_newer_sqlite_than_debian_11_has(project, csv, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments):
        (database := connect(*arguments)).set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", traced)
    project.add("ads", mapping=MAPPING).collect(csv(HEADER, "2026-04-01,1,10"))
    project["ads"].process()
    project.remove("ads", with_data=True)
    newer = ("RETURNING", " STRICT", "->>", "DROP COLUMN", "MATERIALIZED", "IS DISTINCT", "RIGHT JOIN", "FULL JOIN")
    assert statements
    assert [text for text in statements if any(word in text for word in newer)] == []
    with closing(connect(project.folder / "data" / "catalog.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM records").fetchone() == (0,)


def test_a_new_project_adds_to_a_gitignore_that_is_there(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log\nruns/")
    bk.Project.create(tmp_path)
    assert (tmp_path / ".gitignore").read_text().split() == ["*.log", "runs/", "data/", ".env", ".ipynb_checkpoints/"]
