from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import bundlekit as bk

RATES = "date,base_currency,currency,exchange_rate"


@pytest.fixture
def agency(ads, csv, report):
    """A report in euros by a looked-up line, and files and settings that it doesn't need."""
    ads["search"].configure(**{"mapping.currency": "='USD'"})
    ads["search"].collect(
        [report("march.csv", "2026-03-02,a,10", "2026-03-03,b,20"), report("may.csv", "2026-05-04,a,1")]
    )
    ads.add("fx", mapping={name: name for name in RATES.split(",")}, write={"strategy": "overwrite"})
    ads["fx"].collect(csv(RATES, "2026-03-02,EUR,USD,3", name="rates.csv"))
    ads.add("lines", write={"strategy": "overwrite"}).collect(
        csv("Campaign,Line", "a,Bikes", "b,Tents", name="lines.csv")
    )
    dimensions = {
        "line": "=LOOKUP(campaign_name, 'lines', 'Campaign', 'Line')",
        "other": "=LOOKUP(country, 'social', 'a', 'b')",
    }
    ads.configure(rates="fx", dimensions=dimensions)
    ads.add_report("weekly", datastreams=["search"], by=["week", "line"], currency="EUR", compare="previous")
    return ads


@pytest.fixture
def reported(agency, recording):
    def record(name="weekly", **settings):
        with recording(agency) as run:
            agency.report(name, start="2026-03-02", end="2026-03-08", **settings)
        return agency.find_run(run)

    return record


def test_a_report_replays_from_just_its_inputs_after_they_have_changed(agency, reported, csv):
    runs = [reported(), reported(None, datastreams="search", filters="campaign_name = 'a'")]
    agency["fx"].collect(csv(RATES, "2026-03-02,EUR,USD,2"))
    agency.configure(reports=None, dimensions=None)

    assert [agency.replay(run).differences for run in runs] == [[], []]
    inputs = runs[0].receipt.result.inputs
    assert [file.label for _, file in inputs.files] == ["march.csv", "rates.csv", "lines.csv"]
    assert list(inputs.settings["dimensions"]) == ["line"]
    assert runs[0].receipt.result.title == "the report weekly, 2026-03-02 to 2026-03-08"


def test_a_replay_notices_another_result(agency, reported):
    run = reported()
    run.receipt.result.inputs.settings["reports"]["weekly"]["currency"] = "USD"
    run.receipt.write(run.folder)

    assert not agency.replay(run.name).same


def test_a_comparison_names_the_rates_or_sheet_that_changed_a_report(agency, reported, csv):
    first = reported()
    agency["lines"].collect(csv("Campaign,Line", "a,Bikes", "b,Bikes", name="lines2.csv"))
    second = reported()
    agency["fx"].collect(csv(RATES, "2026-03-02,EUR,USD,2", name="rates2.csv"))

    restated = agency.compare(second, reported())

    assert "lines2.csv of lines, in place of lines.csv of lines" in repr(agency.compare(first, second))
    assert restated.restated_days == [date(2026, 3, 2), date(2026, 3, 3)]
    assert set(restated.days()["cause"]) == {"rates2.csv of fx, in place of rates.csv of fx"}
    assert restated.totals()[["before", "after"]].values.tolist() == [[Decimal(10), Decimal(15)]]


def test_a_shared_folder_gives_the_same_report(agency, reported, tmp_path):
    shared = agency.share(reported(), tmp_path / "shared", git="https://example.com/bundlekit")

    again = bk.Project(shared.folder).report("weekly", start="2026-03-02", end="2026-03-08")

    assert again.total["cost"] == 10
    assert "project.report(" in (shared.folder / "replay.ipynb").read_text()


@pytest.mark.parametrize("is_deleted_first", [False, True])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_closed_months_report_replays_after_its_sheet_is_deleted(
    agency, reported, csv, tmp_path, is_deleted_first, is_replaced
):
    agency.close("2026-03")
    earlier = None if is_deleted_first else reported()
    if is_replaced:
        agency["lines"].collect(csv("Campaign,Line", "a,Boats", "b,Boats", name="lines2.csv"))
    agency["lines"].delete("lines.csv")
    run = earlier or reported()
    agency.compact()

    shared = bk.Project(agency.share(run, tmp_path / "shared", git="https://example.com/bundlekit").folder)

    assert agency.replay(run).differences == []
    again = shared.report("weekly", start="2026-03-02", end="2026-03-08").to_polars()
    assert again.select("line", pl.col("cost").round(2)).rows() == [
        ("Bikes", Decimal("3.33")),
        ("Tents", Decimal("6.67")),
    ]
