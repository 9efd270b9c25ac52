import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pytest

import bundlekit as bk

MAPPING = {"date": "Day", "cost": "Cost"}


@pytest.fixture
def ads(project):
    return project.add("ads", mapping=MAPPING)


def stored_files(project):
    return sorted(path for path in (project.folder / "data").rglob("*") if path.is_file() and "lock" not in path.name)


def test_paths_globs_folders_lists_and_frames_are_collected(ads, tmp_path):
    folder = tmp_path / "Exports [2026]"
    (folder / "deeper").mkdir(parents=True)
    for day, name in enumerate(["a.csv", "b.CSV", "deeper/c.csv", "~$a.csv", ".hidden.csv", "d.csv.crdownload"], 1):
        (folder / name).write_text(f"Day,Cost\n2026-04-0{day},1\n")
    (folder / "invoice.pdf").write_bytes(b"%PDF\0")

    assert ads.collect(folder / "a.*").files == ["a.csv"]
    from_folder = ads.collect(folder)
    assert from_folder.files == ["b.CSV"]
    assert sorted(name for name, _ in from_folder.skipped) == ["a.csv", "deeper", "invoice.pdf"]
    assert ads.collect(f"{folder}/**/c.csv").files == ["c.csv"]
    frames = [
        pd.DataFrame({"Day": ["2026-04-08"], "Cost": [1.5]}),
        pl.DataFrame({"Day": [date(2026, 4, 9)], "Cost": 2}),
    ]
    assert ads.collect(frames).rows == 2
    ads.process()
    assert ads.table()["cost"].sum() == 6.5


def test_each_file_of_an_archive_is_collected(ads, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for day in (1, 2):
            archive.writestr(f"../{day}.csv", f"Day,Cost\n2026-04-0{day},1\n")
        archive.writestr("notes.txt", "Thanks")
    assert ads.configure(file_filter="*.csv").collect(tmp_path / "all.zip").files == ["1.csv", "2.csv"]


def test_one_refused_file_leaves_the_store_as_it_was(project, ads, csv):
    ads.collect(csv("Day,Cost", "2026-04-01,1"))
    before = stored_files(project)

    with pytest.raises(bk.BundlekitError, match=r"wide\.csv"):
        ads.collect(
            [csv("Day,Cost", "2026-04-02,1"), csv("Day,Cost", "2026-04-03,1", "2026-04-04,1,2", name="wide.csv")]
        )

    assert stored_files(project) == before
    assert len(ads.files()) == len(ads.log()) == 1


def test_a_missing_file_names_the_closest(ads, csv):
    with pytest.raises(bk.BundlekitError, match=r"Closest: 'march\.csv'"):
        ads.collect(csv("Day,Cost", name="march.csv").with_name("marhc.csv"))


@pytest.mark.parametrize("source", [5, b"a,b", {"a": 1}, [], "", "a\0b", "x" * 5000])
def test_what_is_no_file_is_refused(ads, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bk.BundlekitError):
        ads.collect(source)


def test_header_refuses_a_file_that_lacks_a_column_but_not_one_with_more(ads, csv):
    ads.configure(header=["Day", "Cost"])
    assert ads.collect(csv("Extra, cost ,DAY", "x,1,2026-04-01")).rows == 1
    with pytest.raises(bk.BundlekitError, match=r"lacks .*'Cost'.*'Spend'"):
        ads.collect(csv("Day,Spend", "2026-04-01,1"))


def test_the_bytes_of_a_deleted_file_can_be_collected_again(ads, csv):
    path = csv("Day,Cost", "2026-04-01,1")
    ads.collect(path)
    ads.delete(path.name)
    assert ads.collect(path).files == [f"{path.name} #2"]
    assert ads.extracts()[["name", "status"]].to_numpy().tolist()[1] == ["ads-20260401.csv", "collected"]


def test_equal_bytes_without_a_date_key_count_again_for_another_day(project, csv):
    fees = project.add("fees", mapping={"cost": "Cost"})
    names = ["fees 2026-04-01.csv", "fees 2026-04-02.csv", "copy of fees 2026-04-02.csv", "fees.csv"]
    assert [len(fees.collect(csv("Cost", "5", name=name)).files) for name in names] == [1, 1, 0, 0]
    assert len(fees.collect(csv("Cost", "5"), start="2026-04-03").files) == 1


def test_a_file_that_continues_an_earlier_one_replaces_it_until_it_is_deleted(ads, csv):
    lines = ["Day,Cost", "2026-04-01,1", "2026-04-01,2", "2026-04-02,4"]
    for length in (2, 3, 4):
        ads.collect(csv(*lines[:length], name="running.csv"))
        ads.process()
    assert ads.table()["cost"].sum() == 7
    ads.delete(2)
    assert ads.table()["cost"].sum() == 7
    ads.delete(3)
    assert ads.table()["cost"].sum() == 1


@pytest.mark.parametrize(
    ("lines", "name", "given", "scheduled"),
    [
        (["Date,Cost", "2026-04-05,1"], "2026-04-03.csv", {"start": "2026-04-01", "end": "2026-04-10"}, 1),
        (["Date,Cost", "2026-04-05,1"], "2026-04-03.csv", {}, 5),
        (["Shop,Cost", "north,1"], "2026-04-03.csv", {}, 3),
        (["Report (April 2, 2026 - April 9, 2026)".join('""'), "Shop,Cost", "north,1"], "2026-04-11.csv", {}, 2),
        (["Shop,Cost", "north,1"], "export.csv", {}, 20),
    ],
)
def test_a_files_range_comes_from_the_first_source_that_has_one(project, csv, lines, name, given, scheduled):
    raw = project.add("raw", unique_by_day=False)
    raw.collect(csv(*lines, name=name), created="2026-04-20", **given)
    extract = raw.extracts().iloc[0]
    assert (extract["name"], extract.created_date.day, extract.scheduled_date.day) == (name, 20, scheduled)


def test_changed_settings_give_new_extracts_from_the_stored_files(project, csv):
    raw = project.add("raw")
    path = csv("Booked|Paid", "2026-04-01|2026-04-07", "2026-04-02|2026-04-07")
    raw.configure(read={"separator": ","}).collect(path, created="2026-05-01")
    path.unlink()
    assert raw.extracts()["name"].tolist() == ["raw-20260501.csv"]
    raw.configure(read=None, mapping={"date": "Booked"})
    assert raw.extracts()["name"].tolist() == ["raw-20260401.csv", "raw-20260402.csv"]
    raw.configure(mapping={"date": "Paid"})
    assert raw.extracts()[["name", "rows"]].to_numpy().tolist() == [["raw-20260407.csv", 2]]


def test_an_open_question_does_not_hold_up_collecting(ads, csv):
    ads.collect(csv("Day,Cost", "03/04/2026,1.234"))
    assert "date_format" in ads.files()["note"][0]
    for setting in ("read.date_format", "read.decimal"):
        with pytest.raises(bk.Question) as question:
            ads.process()
        assert question.value.answers[0].setting == setting
        ads.answer(question.value.answers[0])
    assert ads.process().rows_after == 1


def test_files_can_be_searched_and_namesakes_need_their_id(ads, csv):
    ads.collect(
        [csv("Day,Cost", f"2026-04-0{day},1", name=name) for day, name in enumerate(["a.csv", "a.csv", "B.csv"], 1)]
    )
    assert ads.files("b")["name"].tolist() == ["B.csv"]
    assert ads.files(start="2026-04-02", end="2026-04-02")["id"].tolist() == [2]
    with pytest.raises(bk.BundlekitError, match=r"2 files named 'a\.csv'.*1, 2"):
        ads.delete("a.csv")
    assert ads.delete(ads.files()["id"][:2]).files == ["a.csv", "a.csv #2"]


def test_test_mapping_tries_unsaved_settings_and_stores_nothing(project, ads, csv):
    path = csv("Day,Cost,State", "2026-04-01,1,ok", "2026-04-01,2,void", "2026-04-01,lots,ok")
    text = project.file.read_text()

    tried = ads.test_mapping(path, filters=["State = 'ok'"])

    assert tried.rows["cost"].tolist() == [1]
    assert tried.filtered[["row", "Cost"]].to_numpy().tolist() == [[3, "2"]]
    assert "State = 'ok'" in tried.filtered["reason"][0]
    assert tried.errors[["row", "field", "value"]].to_numpy().tolist() == [[4, "cost", "lots"]]
    assert (stored_files(project), project.file.read_text()) == ([], text)

    ads.collect(path)
    assert len(ads.test_mapping(path.name).rows) == 2
    assert ads.raw(path.name)["dt_row"].tolist() == [2, 3, 4]


@pytest.mark.parametrize(("start", "gigabytes"), [(b'{"a": [', 3), (b"Day,Cost\n", 90), (b"Day,Cost\n", 101)])
def test_a_huge_file_that_cannot_be_read_is_refused_before_it_is_copied(ads, tmp_path, monkeypatch, start, gigabytes):
    monkeypatch.setattr("shutil.copyfileobj", None)
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.write(start)
        sparse.truncate(gigabytes << 30)
    with pytest.raises(bk.BundlekitError, match=r"huge\.csv"):
        ads.collect(tmp_path / "huge.csv")
