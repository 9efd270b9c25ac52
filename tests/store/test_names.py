"""The store knows datastreams by name, and asks where a name may no longer mean the data that it did."""

import pytest

import bundlekit as bk

HEADER = "Day,Cost"
MAPPING = {"date": "Day", "cost": "Cost"}


def choose(stream, kind):
    with pytest.raises(bk.Question) as caught:
        stream.table()
    stream.answer(next(answer for answer in caught.value.answers if answer.kind == kind))


def total_after_one_more(stream, csv):
    stream.collect(csv(HEADER, "2026-04-02,20"))
    stream.process()
    return stream.table()["cost"].sum()


@pytest.fixture
def renamed(project, csv):
    """`google` has a processed file, and is then called `search` in the project file."""
    project.add("google", mapping=MAPPING).collect(csv(HEADER, "2026-04-01,10"))
    project["google"].process()
    project.file.write_text(project.file.read_text().replace("\n  google:", "\n  search:"))
    return project["search"]


def test_a_renaming_by_hand_stops_each_call_and_offers_the_rename(project, renamed, csv):
    bundle = project.add("all", bundle={"datastreams": ["search"]})
    calls = [lambda: renamed.collect(csv(HEADER, "2026-04-02,20")), lambda: bundle.fetch(20260401, 20260430)]
    for call in [*calls, renamed.process, renamed.table, renamed.files]:
        with pytest.raises(bk.Question, match=r"rename\('google', 'search'\)"):
            call()

    project.rename("google", "search")

    assert total_after_one_more(renamed, csv) == 30


@pytest.mark.parametrize(("kind", "total"), [("rename", 30), ("new", 20)])
def test_an_answer_says_whether_it_was_renamed(project, renamed, csv, kind, total):
    choose(renamed, kind)
    assert total_after_one_more(renamed, csv) == total
    assert project.check().ok


def test_a_bundle_that_is_renamed_by_hand_keeps_its_fetches(project, csv):
    project.add("ads", mapping=MAPPING).collect(csv(HEADER, "2026-04-01,10"))
    project.add("first", bundle={"datastreams": ["ads"]}).fetch(20260401, 20260401)
    project.file.write_text(project.file.read_text().replace("\n  first:", "\n  second:"))
    with pytest.raises(bk.Question, match="renamed"):
        project["second"].fetch(20260401, 20260402)
    choose(project["second"], "rename")
    assert project["second"].table()["cost"].tolist() == [10]


@pytest.fixture
def removed(project, csv):
    """The workspace acme had a datastream `ads`, which was removed with its data kept."""
    project.configure(workspaces={"acme": {}, "globex": {}})
    project.add("ads", mapping=MAPPING, workspace="acme").collect(csv(HEADER, "2026-04-01,10"))
    project.remove("ads")
    return project


@pytest.mark.parametrize(("kind", "total"), [("same", 30), ("new", 20)])
def test_a_removed_name_in_another_workspace_asks(removed, csv, kind, total):
    ads = removed.add("ads", mapping=MAPPING, workspace="globex")
    with pytest.raises(bk.Question, match="workspace acme"):
        ads.collect(csv(HEADER, "2026-04-02,20"))
    choose(ads, kind)
    assert total_after_one_more(ads, csv) == total
    assert removed.check().ok


def test_a_namesake_neither_takes_nor_frees_the_files_unasked(removed, csv):
    for _ in range(2):
        ads = removed.add("ads", mapping=MAPPING, workspace="globex")
        for call in (ads.files, lambda: removed.rename("ads", "other"), lambda: removed.remove("ads", with_data=True)):
            with pytest.raises(bk.Question, match="workspace acme"):
                call()
        removed.remove("ads")

    assert total_after_one_more(removed.add("ads", mapping=MAPPING, workspace="acme"), csv) == 30


def test_a_member_is_not_renamed_from_under_a_bundles_filter(project, csv):
    mapping = {"date": "Day", "cost": "Cost"}
    project.add("google", mapping=mapping).collect(csv("Day,Cost", "2026-03-01,5"))
    bundle = project.add("all", bundle={"datastreams": ["google"]}, filters=["dt_datastream_name = 'google'"])
    with pytest.raises(bk.BundlekitError, match="all test for the name 'google'"):
        project.rename("google", "search")
    bundle.configure(filters=["dt_datastream_name = 'search'"])
    project.rename("google", "search")
    assert bundle.fetch("2026-03-01", "2026-03-01").rows == 1
