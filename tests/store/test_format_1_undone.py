"""format-1-undone/ is a project as release 0.1.0 stored it; never write it anew.

In `redone`, a processed file was deleted and another took its place. In `waiting`, a re-export waits, of which a bundle
has fetched another day. The bundle `latest` upserts by campaign, and `outer` takes it.
"""

import shutil
from pathlib import Path

import pytest

import bundlekit as bk


@pytest.fixture
def project(tmp_path):
    return bk.Project(shutil.copytree(Path(__file__).with_name("format-1-undone"), tmp_path / "project"))


def test_restoring_a_file_beside_its_replacement_asks(project):
    with pytest.raises(bk.Question, match=r"wrong\.csv and right\.csv"):
        project["redone"].restore("wrong.csv")
    assert project["redone"].table()["cost"].tolist() == [2]


def test_files_that_were_never_in_the_table_together_ask_in_any_order(project):
    waiting = project["waiting"]
    with pytest.raises(bk.Question):
        waiting.process()
    waiting.delete("first.csv")
    waiting.process()
    with pytest.raises(bk.Question, match=r"first\.csv and again\.csv"):
        waiting.restore("first.csv")
    assert waiting.table()["cost"].tolist() == [2, 4]


def test_an_outer_bundle_takes_what_the_inner_ones_upsert_leaves(project):
    fetched = project["outer"].fetch("2026-03-01", "2026-03-02")

    assert (fetched.rows, sorted(fetched.to_polars()["cost"])) == (2, [2, 4])
    assert sorted(project["outer"].table()["cost"]) == sorted(project["latest"].table()["cost"]) == [2, 4]
    assert project.replay("outer").differences == []
