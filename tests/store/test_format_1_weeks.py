"""format-1-weeks/ is a project as release 0.1.0 stored it after some use; never write it anew.

It has an answered overlap, two accounts, repeated transactions, two connectors' states, nested and unmapped bundles
with their tables, and a receipt of each kind. tables.json holds its tables as that release returned them.
"""

import json
import shutil
from pathlib import Path

import pytest

import bundlekit as bk

STORED = Path(__file__).with_name("format-1-weeks")
TABLES = json.loads((STORED / "tables.json").read_text())


@pytest.fixture
def project(tmp_path):
    return bk.Project(shutil.copytree(STORED, tmp_path / "project"))


def assert_tables_are_whole(project):
    for name, stored in TABLES.items():
        rows = project[name].scan().collect().select(stored["columns"]).rows()
        found = [[None if value is None else str(value) for value in row] for row in rows]
        assert sorted(found, key=str) == sorted(stored["rows"], key=str), name


def test_its_tables_are_whole_and_processing_changes_none(project):
    assert_tables_are_whole(project)
    for name in project:
        changes = project[name].process()
        assert (changes.added, changes.changed, changes.removed) == (0, 0, 0), name
    project.compact(deleted_files=True)
    assert_tables_are_whole(project)
    assert project.check().ok


@pytest.mark.parametrize("run", sorted(folder.name for folder in (STORED / "runs").iterdir()))
def test_its_receipts_replay(project, run):
    assert project.replay(run).differences == []


def test_its_connector_goes_on_where_it_was(project):
    assert project.context().store.catalog.state("stock").connector_state["seen"]
    assert not project["stock"].collect().files


def test_check_lists_the_pairs_that_would_now_be_asked_about_and_they_keep_their_outcome(project):
    checkup = project.check()

    listed = {note.partition(":")[0]: note for note in checkup.notes if "would ask" in note}
    pairs = {"google": ("week1.csv", "week2.csv"), "meta": ("de.csv", "fr.csv"), "pay": ("pay1.csv", "pay2.csv")}
    assert checkup.ok and listed.keys() == pairs.keys()
    for name, pair in pairs.items():
        assert " and ".join(pair) in listed[name]
        assert project[name].questions() == []
        assert [tuple(question.files) for question in project[name].questions(review=True)] == [pair]
    assert_tables_are_whole(project)


def test_an_answer_to_a_listed_pair_changes_its_outcome_and_takes_it_off_the_list(project):
    pay = project["pay"]
    assert pay.table()["amount"].sum() == 800
    pay.answer(next(answer for answer in pay.questions(review=True)[0].answers if answer.kind == "merge"))
    assert pay.table()["amount"].sum() == 1300
    assert not [note for note in project.check().notes if note.startswith("pay")]


def test_a_file_that_is_collected_after_the_upgrade_is_held_to_todays_rules(project, csv):
    project["meta"].collect(csv("Day,Campaign,Cost", "2026-03-01,saldi,7", name="it.csv"))
    with pytest.raises(bk.Question, match=r"it\.csv"):
        project["meta"].process()
