from datetime import date, timedelta
from pathlib import Path

import pytest

from bundlekit.errors import BundlekitError, UsageError
from bundlekit.locations.assets import asset
from bundlekit.project_file import ProjectFile
from bundlekit.runs.notebooks.job_parameters import JOBS
from bundlekit.runs.notebooks.preparing import prepare

DECLARED = """\
%matplotlib inline
flag = True  # a = sign in a comment
limit = 0
count: int | None = None
code = "001"
since = "2026-01-01"
names: list[str] = []
anything = None
"""


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("flag", "false", False),
        ("limit", "0.5", 0.5),
        ("limit", "12", 12),
        ("count", "3", 3),
        ("code", "007", "007"),
        ("code", 7, "7"),
        ("since", 20210301, "2021-03-01"),
        ("names", "a, b", ["a", "b"]),
        ("names", ("a", date(2026, 3, 1)), ["a", "2026-03-01"]),
        ("anything", Path("x.csv"), "x.csv"),
    ],
)
def test_a_parameter_takes_the_type_that_the_notebook_declares(project, notebook, name, given, value):
    found = prepare(ProjectFile(project.folder), notebook(DECLARED), {name: given}).parameters[name]

    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"flagg": True}, "no parameter 'flagg'. Closest: 'flag'"),
        ({"flag": "maybe"}, "must be true or false"),
        ({"count": "1.5"}, "must be a whole number"),
        ({"since": "03/04/2026"}, "is no date"),
        ({"anything": [object()]}, "is a object"),
    ],
)
def test_a_wrong_parameter_of_an_own_notebook_starts_no_run(project, notebook, given, message):
    with pytest.raises(UsageError, match=message):
        project.run(notebook(DECLARED), **given)

    assert not (project.folder / "runs").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"strat": "2026-03-01"}, "Closest: 'start'"),
        ({"bundle": "search"}, "search is not a bundle. The project has all_ads"),
        ({"start": "2026-03-09", "end": "2026-03-01"}, "Swap the two"),
        ({"start": "2026-03-09", "date_range": "last month"}, "not both"),
        ({"match": "created"}, "Closest: 'created_date'"),
        ({"pattern": "(["}, "pattern"),
        ({"datastreams": "search,socal"}, "Closest: 'social'"),
        ({"concatenate": "nope"}, "true or false"),
        ({"output": "ads.txt"}, "must end in"),
        ({"project": "elsewhere"}, "belongs to"),
    ],
)
def test_a_wrong_parameter_of_the_bundle_notebook_starts_no_run(ads, report, given, message):
    ads["search"].collect(report("march.csv", "2026-03-01,a,1"))

    with pytest.raises(BundlekitError, match=message):
        ads.run("bundle", **given)

    assert not (ads.folder / "runs").exists()


def test_days_that_are_relative_or_left_out_are_resolved(ads, report):
    ads["search"].collect(report("march.csv", "2026-03-02,a,1", "2026-03-09,a,1"))
    today = ads.context().today()

    def days(**given):
        parameters = prepare(ProjectFile(ads.folder), "bundle", given).parameters
        return parameters["start"], parameters["end"]

    assert days() == ("2026-03-02", "2026-03-09")
    assert days(start=20260305) == ("2026-03-05", "2026-03-09")
    assert days(date_range="last 7 days") == (str(today - timedelta(7)), str(today - timedelta(1)))
    assert days(start="2020-01-01", end="yesterday") == ("2020-01-01", str(today - timedelta(1)))


def test_a_copy_of_a_notebook_keeps_its_checks_and_its_own_defaults(ads):
    copy = ads.folder / "weekly.ipynb"
    text = asset("notebooks", "bundle.ipynb").read_text("utf-8")
    copy.write_text(text.replace("date_range = None", "date_range = 'yesterday'"), "utf-8")

    assert prepare(ProjectFile(ads.folder), "weekly", {}).parameters["end"] == str(ads.context().today() - timedelta(1))
    assert (
        prepare(ProjectFile(ads.folder), "weekly", {"start": 20260301, "end": 20260302}).parameters["end"]
        == "2026-03-02"
    )


def test_what_is_no_notebook_is_refused(project, tmp_path):
    with pytest.raises(UsageError, match="Closest: 'bundle'"):
        project.run("bundel")
    for text in ("hello", "[]", "{}", '{"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [{}]}'):
        (tmp_path / "odd.ipynb").write_text(text)
        with pytest.raises(UsageError, match="not a Jupyter notebook"):
            project.run(tmp_path / "odd.ipynb")


@pytest.mark.parametrize("name", JOBS)
def test_the_docs_and_the_notebook_have_each_parameter_of_a_job(project, name):
    docs = (Path(__file__).parents[2] / "docs" / "runs.md").read_text("utf-8")

    with pytest.raises(UsageError, match=f"It takes project, {', '.join(JOBS[name].names)}."):
        project.run(name, unknown=1)
    assert [parameter for parameter in JOBS[name].names if f"`{parameter}`" not in docs] == []
