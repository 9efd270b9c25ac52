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
