import json
from datetime import date
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from bundlekit.cli import app
from bundlekit.errors import RunError


@pytest.fixture
def first(ads, report, fetched):
    ads["search"].configure(overlap="newest")
    ads["search"].collect(report("march.csv", "2026-03-01,a,1.00", "2026-03-02,a,2.00"))
    ads["social"].collect(report("social.csv", "2026-03-02,b,4.00"))
    return fetched(ads)


def test_a_restatement_is_traced_to_its_file(ads, report, fetched, first, answer):
    ads["search"].collect(report("late.csv", "2026-03-02,a,2.75"))
    answer(ads["search"], "newer")
    second = fetched(ads)

    comparison = ads.compare(first, second)

    cause = "late.csv, in place of march.csv"
    sums = [Decimal("2"), Decimal("2.75"), Decimal("0.75")]
    assert comparison.days().to_numpy().tolist() == [[date(2026, 3, 2), "search", "", "cost", *sums, cause]]
    assert comparison.totals()[["before", "after"]].to_numpy().tolist() == [[3, Decimal("3.75")]]
    assert f"search, 2026-03-02: {cause}." in repr(comparison)
    printed = CliRunner().invoke(app, ["compare", str(first.folder), str(second.folder), "--json"]).stdout
    assert json.loads(printed)["days"][0]["change"] == "0.75"


def test_changed_settings_and_deleted_files_are_causes(ads, fetched, first):
    ads["search"].configure(**{"mapping.cost": "=Cost * 2"})
    ads["social"].delete("social.csv")

    comparison = ads.compare(first, fetched(ads))

    assert comparison.changed_settings == ["datastreams.search.mapping.cost"]
    assert set(comparison.days()["cause"]) == {"the changed settings", "social.csv no longer counts"}
    assert [line.split() for line in repr(comparison).splitlines()[-3:]] == [
        ["before", "social", "4.00", "1"],
        ["after", "social", "0.00", "0"],
        ["change", "social", "-4.00", "-1"],
    ]


def test_only_the_days_of_both_ranges_are_compared(ads, fetched, first):
    assert ads.compare(first, fetched(ads)).same
    assert ads.compare(first, fetched(ads, "2026-03-02", "2026-04-05")).restated_days == []
    with pytest.raises(RunError, match="no day to compare"):
        ads.compare(fetched(ads, "2026-03-01", "2026-03-01"), fetched(ads, "2026-03-02", "2026-03-02"))


def test_a_change_of_text_alone_is_no_sameness(ads, report, fetched, first, answer):
    ads["search"].collect(report("renamed.csv", "2026-03-02,spring,2.00"))
    answer(ads["search"], "newer")

    comparison = ads.compare(first, fetched(ads))

    assert not comparison.same
    assert "No day's totals differ" in repr(comparison)


def test_tables_are_compared_with_currencies_apart(project, csv, recording, answer):
    shop = project.add("shop", mapping={"date": "Day", "currency": "Code", "cost": "Cost"}, overlap="newest")
    runs = []
    for name, euros, dollars in (("one.csv", 5, 7), ("two.csv", 7, 5)):
        shop.collect(csv("Day,Code,Cost", f"2026-03-01,EUR,{euros}", f"2026-03-01,USD,{dollars}", name=name))
        answer(shop, "newer")
        with recording(project) as run:
            shop.process()
        runs.append(run)

    days = project.compare(*runs).days()

    assert days[["currency", "change"]].to_numpy().tolist() == [["EUR", 2], ["USD", -2]]
    assert set(days["cause"]) == {"two.csv, in place of one.csv"}
