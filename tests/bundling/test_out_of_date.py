"""Results follow their inputs, and say which days they lack."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

import polars as pl
import pytest

import bundlekit as bk
from bundlekit.errors import ConnectorError, Question

MARCH = ("2026-03-01", "2026-03-31")
MAPPING = {"date": "Day", "account_name": "Account", "campaign_id": "Id", "cost": "Cost"}


@pytest.fixture
def export(csv):
    """Write a row for each of some days of March."""

    def write(days, cost, account="Acme", name=None):
        return csv("Day,Account,Id,Cost", *(f"2026-03-{day:02},{account},{account}1,{cost}" for day in days), name=name)

    return write


@pytest.fixture
def bundle(project, export):
    """Two members with 10 and 1 a day on 1 to 3 March."""
    project.add("g", mapping=MAPPING).collect(export([1, 2, 3], 10, name="g.csv"))
    project.add("m", mapping=MAPPING).collect(export([1, 2, 3], 1, "Other"))
    return project.add("all", bundle={"datastreams": ["g", "m"]})


def cost(stream):
    return stream.table()["cost"].sum()


def exported(path):
    return sum(map(float, bk.read(path)["cost"]))


def numbers(days):
    return [day.day for day in days]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_bundles_filter_keeps_another_clients_rows_out_of_its_export(bundle, tmp_path, ending):
    bundle.configure(filters=["account_name = 'Acme'"])

    result = bundle.fetch(*MARCH)

    assert set(bk.read(result.export(tmp_path / f"acme.{ending}"))["account_name"]) == {"Acme"}
    assert (result.rows, result.totals()["cost"].sum(), cost(bundle)) == (3, 30, 30)
    assert "Other" not in repr(result) + str(result.coverage_by_account().to_dict())


@pytest.mark.parametrize(
    ("formula", "accounts"),
    [
        ("account_name = 'Acme' AND cost > 0", {"Acme"}),
        ("LOWER(account_name) IN ('acme', 'x')", {"Acme"}),
        ("account_name = 'Acme' OR cost IS NOT NULL", {"Acme", "Other"}),
        ("cost > 5", {"Acme", "Other"}),
    ],
)
def test_coverage_leaves_out_the_accounts_that_a_filter_keeps_out(project, bundle, formula, accounts):
    bundle.fetch(*MARCH)
    outer = project.add("outer", bundle={"datastreams": ["all"]}, filters=[formula])

    shown = outer.fetch(*MARCH).coverage_by_account()["account"]

    assert {name.split("(")[1].rstrip(")") for name in shown} == accounts


def test_a_bundles_mapping_adds_to_its_members_fields(bundle):
    rows = bundle.configure(mapping={"country": "=UPPER(LEFT(account_name, 2))"}).fetch(*MARCH).to_polars()

    assert set(rows.select("country", "cost").rows()) == {("AC", 10), ("OT", 1)}


def test_a_bundles_table_loses_the_rows_of_a_members_deleted_file(project, bundle, export):
    project["g"].collect(export([4], 9000, name="wrong.csv"))
    bundle.fetch(*MARCH)
    assert cost(bundle) == 9033

    project["g"].delete("wrong.csv")

    assert cost(bundle) == 33
    assert pl.read_delta(bundle.table_location)["cost"].sum() == 33
    assert project.check().ok


def test_a_bundles_table_takes_a_restatement_of_a_day_that_is_no_longer_fetched(project, bundle, export):
    bundle.fetch("2026-03-01", "2026-03-02")
    bundle.fetch("2026-03-03", "2026-03-09")
    bundle.process()

    project["g"].collect(export([1], 7))
    with pytest.raises(Question) as asked:
        bundle.table()
    bundle.answer(next(answer for answer in asked.value.answers if answer.kind == "newer"))

    assert cost(bundle) == 30


def test_a_bundles_table_takes_a_file_that_comes_a_day_late(project, bundle, export):
    project["g"].collect(export([4], 10))
    assert numbers(bundle.fetch("2026-03-04", "2026-03-04").missing_days["m"]) == [4]
    bundle.process()

    project["m"].collect(export([4], 1, "Other"))

    assert cost(bundle) == 11


def test_a_day_on_which_all_files_were_late_leaves_no_hole(project, bundle, export):
    bundle.fetch("2026-03-03", "2026-03-03")
    for day in ("2026-03-04", "2026-03-05", "2026-03-20"):
        with pytest.raises(bk.BundlekitError, match="no extract matches"):
            bundle.fetch(day, day)

    project["g"].collect(export([4, 5, 6, 20], 10))
    bundle.fetch("2026-03-06", "2026-03-06")

    assert cost(bundle) == 41


def test_a_saved_mapping_that_rows_fail_stops_every_look_at_the_table(project, bundle):
    member = project["g"]
    member.process()

    member.configure(**{"mapping.clicks": "Account"})

    for _ in range(2):
        with pytest.raises(bk.BundlekitError, match=r"3 rows of g\.csv can't be mapped.*stays as it was"):
            member.table()
    assert cost(member.configure(**{"mapping.clicks": None})) == 30


def test_a_one_off_fetch_changes_no_table(bundle):
    bundle.fetch(*MARCH)
    bundle.process()

    assert bundle.fetch(*MARCH, datastreams=["g"]).rows == 3
    changes = bundle.process()

    assert (changes.added, changes.removed, cost(bundle)) == (0, 0, 33)


def test_a_member_that_moves_from_an_inner_bundle_to_the_outer_counts_once(project, bundle):
    outer = project.add("outer", bundle={"datastreams": ["all"]})
    for one in (bundle, outer):
        one.fetch(*MARCH)
        one.process()

    bundle.configure(bundle={"datastreams": ["g"]})
    outer.configure(bundle={"datastreams": ["all", "m"]})

    assert outer.fetch(*MARCH).to_pandas()["cost"].sum() == cost(outer) == 33
    assert cost(bundle) == 30


@pytest.mark.parametrize(
    ("setting", "total"), [({"mapping.cost": "=Cost * 2"}, 60), ({"filters": ["Day > '2026-03-01'"]}, 20)]
)
def test_a_saved_mapping_or_filter_reaches_tables_and_exports(project, bundle, tmp_path, setting, total):
    member = project["g"]
    member.process()
    bundle.fetch(*MARCH)
    bundle.process()

    member.configure(**setting)

    assert exported(member.export(tmp_path / "member.csv")) == cost(member) == total
    assert exported(bundle.export(tmp_path / "fetch.csv")) == total + 3
    assert exported(bundle.export(tmp_path / "table.csv", table=True)) == cost(bundle) == total + 3


def test_a_saved_mapping_that_does_not_fit_stops_tables_and_exports(project, bundle, tmp_path):
    project["g"].process()
    bundle.fetch(*MARCH)
    bundle.process()

    project["g"].configure(**{"mapping.cost": "Spend"})

    for stream in (project["g"], bundle):
        with pytest.raises(bk.BundlekitError, match="no column 'Spend'"):
            stream.table()
        with pytest.raises(bk.BundlekitError, match="no column 'Spend'"):
            stream.export(tmp_path / "stale.csv")
    assert not (tmp_path / "stale.csv").exists()


def test_an_account_that_lacks_days_has_missing_days(project, bundle, export):
    project["g"].collect([export(range(4, 15), 10), export(range(1, 8), 5, "Second")])

    result = bundle.fetch("2026-03-01", "2026-03-14")

    assert numbers(result.missing_days["g"]) == [*range(8, 15)]
    assert "g lacks 2026-03-08 to 2026-03-14 for the account Second." in repr(result)
    assert set(result.coverage_by_account().query("account == 'Acme'")["state"]) == {"held"}


def test_days_of_a_statement_without_bookings_are_empty(project, csv):
    mapping = {"date": "Date", "amount": "=TO_MINOR_UNITS(Amount, 'EUR')"}
    statement = csv("Statement 2026-03-01 - 2026-03-05", "Date,Text,Amount", "2026-03-02,a,1", "2026-03-04,b,2")
    project.add("bank", mapping=mapping).collect(statement)

    result = project.add("all", bundle={"datastreams": ["bank"]}).fetch("2026-03-01", "2026-03-06")

    assert (numbers(result.empty_days["bank"]), numbers(result.missing_days["bank"])) == ([1, 3, 5], [6])


class Shop:
    """A database with a datastream on it, and a bundle of that."""

    QUERY = "SELECT day, cost FROM sales WHERE day >= :start AND day <= :end"

    def __init__(self, project, path):
        self.path, self.today = path, project.context().today()
        self.run("CREATE TABLE sales (day, cost, test)")
        connector = {"type": "sql", "url": f"sqlite:///{path}", "query": self.QUERY, "start": self.ago(20)}
        self.stream = project.add("sales", connector=connector, mapping={"date": "day", "cost": "cost"})
        self.bundle = project.add("all", bundle={"datastreams": ["sales"]})

    def ago(self, days):
        return self.today - timedelta(days)

    def run(self, statement):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute(statement)

    def sell(self, ago, cost, test=0):
        self.run(f"INSERT INTO sales VALUES ('{self.ago(ago)}', {cost}, {test})")

    def update(self, **range):
        collected = self.stream.collect(**range)
        self.stream.process()
        return collected


@pytest.fixture
def shop(project, tmp_path):
    return Shop(project, tmp_path / "shop.db")


@pytest.mark.parametrize("is_for_one_day", [False, True])
def test_an_edited_query_stops_results_until_all_days_are_collected_again(shop, is_for_one_day):
    for ago in (19, 10, 1):
        shop.sell(ago, 1)
        shop.sell(ago, 100, test=1)
    shop.update()
    shop.bundle.fetch(shop.ago(20), shop.today)
    assert cost(shop.bundle) == 303

    shop.stream.configure(**{"connector.query": f"{shop.QUERY} AND NOT test"})
    for stream in (shop.stream, shop.bundle):
        with pytest.raises(ConnectorError, match=r"query changed.*collect\(\)"):
            stream.table()
    collected = shop.update(start=shop.ago(1), end=shop.ago(1)) if is_for_one_day else shop.update()

    assert cost(shop.stream) == cost(shop.bundle) == 3
    assert "query changed, so all days" in repr(collected)


def test_an_edited_query_also_replaces_the_part_of_a_day_that_was_collected(shop):
    shop.sell(0, 1)
    shop.sell(0, 100, test=1)
    shop.update()

    shop.stream.configure(**{"connector.query": f"{shop.QUERY} AND NOT test"})
    shop.update(start=shop.ago(1), end=shop.ago(1))

    assert cost(shop.stream) == 1


def test_another_database_is_asked_for_all_days_and_the_days_that_it_lacks_are_named(shop, tmp_path):
    shop.sell(19, 1)
    shop.sell(18, 2)
    shop.update()
    shop.run("DELETE FROM sales WHERE cost = 1")

    shop.stream.configure(**{"connector.url": f"sqlite:///{shop.path.rename(tmp_path / 'moved.db')}"})
    assert cost(shop.stream) == 3
    collected = shop.update()

    assert f"{shop.ago(19)} had rows, and now came back empty" in repr(collected)
    assert cost(shop.stream) == 2
    shop.stream.delete(collected.ids)
    assert cost(shop.stream) == 3


def test_a_longer_lookback_asks_for_no_older_days(shop):
    shop.sell(19, 1)
    shop.update()
    shop.sell(19, 100)

    shop.stream.configure(**{"connector.lookback": 10})
    shop.update()

    assert cost(shop.stream) == 1


def test_a_day_that_was_collected_in_part_stays_partial_when_the_next_collection_fails(shop, monkeypatch):
    day = shop.ago(1)
    shop.sell(1, 970)
    with monkeypatch.context() as earlier:
        earlier.setattr("bundlekit.context.context.Context.today", lambda _: day)
        shop.stream.collect()
    shop.sell(1, 9700)
    shop.run("ALTER TABLE sales RENAME TO away")
    with pytest.raises(ConnectorError):
        shop.stream.collect()

    result = shop.bundle.fetch(day, day)
    assert (result.partial_days, result.totals()["cost"].sum()) == ({"sales": [day]}, 970)
    assert f"only a part of {day}" in repr(result)

    shop.run("ALTER TABLE away RENAME TO sales")
    shop.stream.collect()
    result = shop.bundle.fetch(day, day)
    assert (result.partial_days, result.totals()["cost"].sum()) == ({"sales": []}, 10670)


def test_days_that_a_query_covered_without_rows_are_empty(shop):
    shop.sell(19, 1)
    shop.stream.collect()

    result = shop.bundle.fetch(shop.ago(21), shop.ago(18))

    assert result.empty_days == {"sales": [shop.ago(20), shop.ago(18)]}
    assert result.missing_days == {"sales": [shop.ago(21)]}


def test_a_range_that_is_known_to_be_empty_gives_no_rows_and_no_error(shop):
    shop.sell(19, 1)
    shop.stream.collect()

    result = shop.bundle.fetch(shop.ago(5), shop.ago(5))

    assert (result.rows, result.empty_days) == (0, {"sales": [shop.ago(5)]})
    assert list(result.to_pandas()) == ["date", "cost", "dt_datastream_name", "dt_datasource"]
    shop.sell(5, 7)
    shop.stream.collect()
    assert cost(shop.bundle) == 7


def test_a_range_that_cuts_a_week_takes_its_share(project, csv):
    google = project.add("google", preset="google_ads", mapping={"date": "Week"})
    google.collect(csv("Week,Campaign,Cost", "2026-03-02,Brand,70", "2026-03-09,Brand,140"))
    bundle = project.add("all", bundle={"datastreams": ["google"]})
    with pytest.raises(Question) as asked:
        bundle.fetch("2026-03-07", "2026-03-09")

    google.answer(asked.value.answers[0])

    assert bundle.fetch("2026-03-07", "2026-03-09").to_polars().select("date", "cost").rows() == [
        (date(2026, 3, 7), 10),
        (date(2026, 3, 8), 10),
        (date(2026, 3, 9), 20),
    ]
