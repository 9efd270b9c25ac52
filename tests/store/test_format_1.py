"""format-1/ is a project as release 0.1.0 stored it. Every later release must open it whole; never write it anew."""

import shutil
from pathlib import Path

import pytest

import bundlekit as bk
from bundlekit.errors import CatalogError


@pytest.fixture
def project(tmp_path):
    return bk.Project(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "project"))


def test_its_files_tables_and_errors_are_there(project):
    ads = project["ads"]
    assert ads.files()[["name", "status", "rows"]].to_numpy().tolist() == [
        ["april.csv", "Complete", 3],
        ["restated.csv", "Complete", 1],
        ["wrong.csv", "Deleted", 1],
        ["waiting.csv", "Not processed", 1],
    ]
    assert ads.table(lineage=True)[["cost", "dt_file"]].to_numpy().tolist() == [[1, "april.csv"], [20, "restated.csv"]]
    assert ads.errors()["value"].tolist() == ["lots"]
    # A bundle takes waiting files too, and its table follows its members on the days that it has fetched.
    assert project["all"].table()["cost"].tolist() == [1, 20, 4]
    assert ads.files()["status"].tolist()[-1] == "Not processed"
    assert project["shop"].table()["amount"].tolist() == [1999]
    assert project.check().ok


def test_it_can_be_worked_on(project):
    ads = project["ads"]
    ads.delete("restated.csv")
    ads.restore("wrong.csv")
    ads.process()
    assert ads.table()["cost"].tolist() == [1, 2, 300, 4]
    assert project["all"].fetch("2026-04-01", "2026-04-30").rows == 4
    assert not project["shop"].collect().files


def test_row_errors_that_were_reported_stay_listed_and_are_not_raised_again(project):
    ads = project["ads"].configure(errors=None)
    assert ads.errors()[["file", "value"]].to_numpy().tolist() == [["april.csv", "lots"]]
    assert ads.table()["cost"].tolist() == [1, 20]
    assert ads.errors()[["file", "value"]].to_numpy().tolist() == [["april.csv", "lots"]]


def test_a_catalog_of_format_1_that_is_put_back_after_the_upgrade_is_too_old(project):
    old = (catalog := project.folder / "data" / "catalog.sqlite").read_bytes()
    project["ads"].process()
    catalog.write_bytes(old)
    with pytest.raises(CatalogError, match="older"):
        project.compact()
    assert project.check(repair=True).ok
    assert project["ads"].table()["cost"].tolist() == [1, 20, 4]
