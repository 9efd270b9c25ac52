"""Files that a connector fetched for a range of days, or as a whole."""

import sqlite3
from contextlib import closing

import pytest

import bundlekit as bk

MAPPING = {"transactionid": "id", "timestamp": "at", "amount": "=CAST(id AS SIGNED)"}


@pytest.fixture
def database(tmp_path):
    def run(statement):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
            connection.execute(statement)

    run("CREATE TABLE sales (id, at)")
    run("INSERT INTO sales VALUES (1, '2026-04-01 12:00:00'), (2, '2026-04-01 23:30:00'), (4, '2026-04-02 12:00:00')")
    return run


def sales(project, tmp_path, where, **settings):
    connector = {"type": "sql", "url": f"sqlite:///{tmp_path}/shop.db", "query": f"SELECT * FROM sales {where}"}
    return project.add("sales", connector=connector, timezone="UTC", **settings)


def test_a_fetch_whose_rows_fall_outside_its_days_is_refused(project, tmp_path, database):
    project.configure(timezone="Europe/Amsterdam")
    stream = sales(project, tmp_path, "WHERE at >= :start AND at < :after_end", mapping=MAPPING)
    stream.collect(start="2026-04-01", end="2026-04-01")
    with pytest.raises(bk.BundlekitError, match=r"asked for 2026-04-01.*2026-04-02.*:start_utc"):
        stream.process()


def test_changing_the_projects_zone_loses_no_row_at_the_edge_of_a_fetch(project, tmp_path, database):
    stream = sales(project, tmp_path, "WHERE at >= :start AND at < :after_end", mapping=MAPPING)
    stream.collect(start="2026-04-01", end="2026-04-02")
    stream.collect(start="2026-04-02", end="2026-04-05")
    project.configure(timezone="Europe/Amsterdam")
    stream.process()
    assert sorted(stream.table()["amount"]) == [1, 2, 4]


@pytest.mark.parametrize("mapping", [MAPPING, None])
def test_a_snapshot_replaces_all_earlier_ones(project, tmp_path, database, mapping):
    stream = sales(project, tmp_path, "", mapping=mapping)
    for day, change in enumerate(
        ["SELECT 1", "UPDATE sales SET id = 8 WHERE id = 4", "DELETE FROM sales WHERE id = 8"], 1
    ):
        database(change)
        stream.collect(created=f"2026-05-0{day}")
        stream.process()
    assert len(stream.table()) == 2
    assert not stream.collect().files
