import json
import shutil
from contextlib import suppress
from tempfile import TemporaryDirectory

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import bundlekit as bk
from bundlekit.cli import app
from bundlekit.errors import RunError, UsageError, WriteError

MAPPING = {"date": "Day", "campaign_name": "Campaign", "cost": "Cost"}


def inputs(run):
    return [file.label for _, file in run.receipt.result.inputs.files]


def original(project, run):
    return project.folder / "data" / "originals" / f"{run.receipt.result.inputs.files[0][1].hash}.zst"


def test_a_run_replays_after_settings_and_files_have_moved_on(ads, report, fetched, contents, answer):
    ads["search"].collect(report("search.csv", "2026-03-01,a,1.50", "2026-03-02,a,2.50"))
    ads["social"].collect(report("social.csv", "2026-03-01,b,4.00"))
    run = fetched(ads)
    ads["search"].configure(mapping=MAPPING | {"cost": "=Cost * 2"}, overlap="newest")
    ads["search"].collect(report("again.csv", "2026-03-02,a,9.00"))
    answer(ads["search"], "newer")
    ads["social"].delete("social.csv")
    ads.rename("search", "google")
    ads.configure(timezone="Asia/Tokyo")
    assert ads.compact(deleted_files=True).kept == [f"social.csv ({run.name})"]
    before = contents(ads.folder)

    replay = ads.replay(run)

    assert replay.same
    assert replay.hash == run.hash != fetched(bk.Project(shutil.copytree(ads.folder, ads.folder.with_name("x")))).hash
    assert contents(ads.folder) == before


@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_a_bad_original_fails_the_replay_and_is_named(ads, report, fetched, fault):
    file = report("march.csv", "2026-03-01,a,1.50")
    ads["search"].collect(file)
    run = fetched(ads)
    assert CliRunner().invoke(app, ["replay", str(run.folder)]).exit_code == 0
    path = original(ads, run)
    path.unlink() if fault == "missing" else path.write_bytes(pa.compress(file.read_bytes() + b"0", "zstd"))

    outcome = CliRunner().invoke(app, ["replay", str(run.folder)])

    assert outcome.exit_code == 1
    assert f"march.csv in search is {fault}" in outcome.stdout
    ads["search"].collect(file)
    assert ads.replay(run).same


def test_a_replay_that_differs_says_where(ads, report, fetched):
    ads["search"].collect(report("march.csv", "2026-03-01,a,0", "2026-03-02,a,2.50"))
    path = fetched(ads).folder / "receipt.json"
    receipt = json.loads(path.read_text())
    receipt["steps"][0]["inputs"]["settings"]["datastreams"]["search"]["mapping"]["cost"] = "=Cost * 2"
    receipt["versions"]["polars"] = "1.0"
    path.write_text(json.dumps(receipt))

    replay = ads.replay(path.parent)

    assert replay.differences[1:] == ["search cost: 2.50 then, 5.00 now.", "The totals differ on 2026-03-02."]
    assert "polars 1.0 to" in repr(replay)
    with pytest.raises(RunError, match="differs"):
        replay.check()


def test_files_of_other_days_and_replaced_files_are_no_input(ads, report, fetched, answer):
    ads["search"].configure(overlap="newest")
    for name, day in [("february.csv", "02-28"), ("old.csv", "03-01"), ("new.csv", "03-01"), ("april.csv", "04-01")]:
        ads["search"].collect(report(name, f"2026-{day},{name},1"))
        answer(ads["search"], "newer")
    ads["social"].collect(report("may.csv", "2026-05-01,a,1"))

    run = fetched(ads)

    assert inputs(run) == ["new.csv"]
    assert ads.replay(run).same


def test_a_file_that_settles_a_spelling_is_an_input(ads, report, fetched):
    ads["search"].collect(report("open.csv", "03/04/2026,a,1"))
    ads["search"].collect(report("unrelated.csv", "05/06/2026,a,1"))
    ads["search"].collect(report("telling.csv", "25/07/2026,a,1"))

    run = fetched(ads, "2026-04-01", "2026-04-30")

    assert inputs(run) == ["open.csv", "telling.csv"]
    assert ads.replay(run).same


def test_a_file_of_another_month_that_replaces_rows_is_an_input(ads, report, fetched):
    ads["search"].configure(write={"strategy": "upsert", "keys": ["campaign_name"]})
    ads["search"].collect(report("march.csv", "2026-03-01,a,1", "2026-03-01,b,2"))
    ads["search"].collect(report("april.csv", "2026-04-01,a,3"))
    ads["search"].collect(report("may.csv", "2026-05-01,c,4"))

    run = fetched(ads)

    assert (run.rows, inputs(run)) == (1, ["march.csv", "april.csv"])
    assert ads.replay(run).same


def test_overrides_own_presets_and_inner_bundles_replay(ads, report, fetched):
    ads["search"].collect(report("search.csv", "2026-03-01,a,1"), created="2026-04-02")
    preset = ads["search"].save_preset("house")
    ads["search"].configure(preset="house", mapping=None)
    ads["social"].collect(report("social.csv", "2026-03-02,b,2"), created="2026-04-05")
    inner = fetched(ads, "2026-04-02", "2026-04-02", match="created_date", datastreams=["search"], concatenate=False)
    ads["all_ads"].configure(**{"bundle.datastreams": ["search"]})
    saved = fetched(ads)
    ads.add("outer", bundle={"datastreams": ["all_ads", "social"], "pattern": r"^(fork-3-.*|social)-%Y%m%d\.csv$"})
    outer = fetched(ads, bundle="outer")
    preset.write_text(preset.read_text().replace("cost:", "conversions:"))

    assert (inner.rows, saved.rows, outer.rows) == (1, 1, 2)
    assert ads.replay(inner).same
    assert ads.replay(outer).same


def test_each_call_of_a_run_is_a_step(ads, report, recording):
    search = ads["search"]
    with recording(ads) as name:
        search.collect(report("march.csv", "2026-03-01,a,1", "2026-03-02,a,oops"))
        search.process(dry_run=True)
        with pytest.raises(WriteError):
            search.process()
        search.table()
        search.table()
        search.configure(errors="skip")
        ads["all_ads"].fetch("2026-03-01", "2026-03-02")
    receipt = ads.find_run(name).receipt

    assert [(step.kind, step.outcome.rows) for step in receipt.steps] == [("collect", 2), ("table", 1), ("fetch", 1)]
    assert receipt.steps[1].outcome.counts == {
        "search": {"rows": 1, "filtered": 0, "duplicates": 0, "replaced": 0, "errors": 1}
    }
    assert ads.replay(name).same


def test_a_table_in_other_storage_replays_full_and_emptied(ads, report, recording, tmp_path):
    ads.configure(storage=str(tmp_path / "blobs"))
    ads["search"].collect(report("march.csv", "2026-03-01,a,1"))
    with recording(ads) as name:
        ads["search"].process()
        ads["search"].delete("march.csv")

    replay = ads.replay(name)

    assert (replay.same, [one.outcome.rows for one in replay.steps]) == (True, [1, 0])


def test_a_table_whose_settings_had_changed_is_recorded_as_it_was_shown(ads, report, recording):
    ads["search"].collect(report("march.csv", "2026-03-01,a,1"))
    ads["search"].process()
    ads["search"].configure(mapping=MAPPING | {"cost": "=Cost * 2"})
    with recording(ads) as name:
        ads["search"].table()

    assert ads.find_run(name).receipt.result.outcome.totals[0].values["cost"] == 2
    assert ads.replay(name).same


@pytest.mark.parametrize(("kind", "total"), [("newer", 60), ("older", 33), ("merge", 62), ("both", 63)])
def test_a_receipt_holds_the_answers_and_replays_after_they_are_taken_back(ads, report, recording, answer, kind, total):
    search = ads["search"]
    search.collect(report("first.csv", "2026-03-01,a,1", "2026-03-01,b,2"))
    search.collect(report("second.csv", "2026-03-01,a,30", "2026-03-02,a,30"))
    answer(search, kind)
    with recording(ads) as name:
        search.process()
        assert ads["all_ads"].fetch("2026-03-01", "2026-03-31").to_polars()["cost"].sum() == total
    search.take_back()

    assert search.questions()
    assert ads.replay(name).differences == []


@pytest.mark.parametrize("deleted", [False, True])
def test_an_answer_that_carried_to_another_file_replays(ads, report, fetched, deleted):
    search = ads["search"]
    search.collect(report("first.csv", "2026-03-01,a,10", "2026-03-02,a,10"))
    search.collect(report("second.csv", "2026-03-03,a,10", "2026-03-04,a,10", "2026-03-04,b,1"))
    search.collect(report("mended.csv", *(f"2026-03-0{day},a,10.1" for day in range(1, 5))))
    question = search.questions()[0]
    search.answer(next(one for one in question.answers if one.kind == "merge"))
    if deleted:
        search.delete(question.files[0])
    assert not search.questions()

    run = fetched(ads)

    assert inputs(run) == ["first.csv", "second.csv", "mended.csv"][deleted:]
    assert ads.replay(run).differences == []


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("daily", [f"2026-03-{day:02},5,1.50" for day in (2, 9, 16, 23)]),
        ("micros", [f"2026-03-0{day},5,{day}2340000" for day in (1, 2, 3)]),
    ],
    ids=["period", "millionths"],
)
def test_an_answer_that_is_about_no_one_file_replays(ads, csv, recording, kind, rows):
    search = ads["search"].configure(mapping={"date": "Date", "clicks": "Clicks", "cost": "Cost"})
    search.collect(csv("Date,Clicks,Cost", *rows))
    (question,) = search.questions()
    search.answer(next(one for one in question.answers if one.kind == kind and not (one.file_ids or one.setting)))
    with recording(ads) as name:
        search.process()
        ads["all_ads"].fetch("2026-03-01", "2026-03-31")

    assert ads.replay(name).differences == []


def test_files_without_which_two_others_would_overlap_are_inputs(ads, report, fetched, answer):
    """Only the answer about the files of February shows that those of March are of two accounts."""
    search = ads["search"]
    search.collect(report("de.csv", "2026-02-01,de,1"))
    search.collect(report("fr.csv", "2026-02-01,fr,2"))
    answer(search, "both")
    search.collect(report("de march.csv", "2026-03-01,de,4"))
    search.collect(report("fr march.csv", "2026-03-01,fr,8"))

    run = fetched(ads)

    assert inputs(run) == ["de.csv", "fr.csv", "de march.csv", "fr march.csv"]
    assert ads.replay(run).differences == []


def test_a_datastream_that_a_receipt_needs_keeps_its_data(ads, report, fetched):
    ads["search"].collect(report("march.csv", "2026-03-01,a,1"))
    run = fetched(ads)
    ads["all_ads"].configure(bundle={"datastreams": ["social"]})
    ads["search"].delete("march.csv")

    with pytest.raises(UsageError, match=run.name):
        ads.remove("search", with_data=True)
    (run.folder / "receipt.json").write_text("{")
    with pytest.raises(RunError, match="damaged"):
        ads.compact(deleted_files=True)
    assert ads.runs()["outcome"].tolist() == ["unreadable"]
    shutil.rmtree(run.folder)
    assert ads.compact(deleted_files=True).purged == ["march.csv"]


def test_runs_that_cannot_be_replayed_are_refused(ads, recording):
    with recording(ads) as name:
        pass

    with pytest.raises(RunError, match="no result to replay"):
        ads.replay(name)
    with pytest.raises(UsageError, match="Closest: 'run1'"):
        ads.replay("run7")
    (ads.folder / "runs" / name / "receipt.json").write_text('{"format": 99}')
    with pytest.raises(RunError, match="Upgrade bundlekit"):
        ads.replay(name)


ROWS = st.dictionaries(st.tuples(st.integers(1, 5), st.sampled_from("abc")), st.integers(1, 9), min_size=1, max_size=3)
WRITES = [
    {"overlap": "newest"},
    {"write": {"strategy": "overwrite"}},
    {"write": {"strategy": "overwrite_by_date_range"}},
    {"write": {"strategy": "upsert", "keys": ["campaign_name"], "on_duplicate": "last"}},
    {"write": {"strategy": "upsert_by_date_range", "keys": ["campaign_name"], "on_duplicate": "last"}},
]


@pytest.mark.parametrize("write", WRITES, ids=lambda write: write.get("write", {}).get("strategy", "append"))
@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(files=st.lists(ROWS, min_size=3, max_size=4), chance=st.randoms())
def test_any_fetch_and_table_replays(report, recording, write, files, chance):
    with TemporaryDirectory() as folder:
        project = bk.Project.create(folder)
        search = project.add("search", mapping=MAPPING, **write)
        project.add("all_ads", bundle={"datastreams": ["search"]})
        for rows in files:
            search.collect(report(None, *(f"2026-03-0{day},{name},{cost}" for (day, name), cost in rows.items())))
            while questions := search.questions():
                search.answer(chance.choice(questions[0].answers))
        with recording(project) as name:
            search.process()
            with suppress(bk.errors.BundleError):
                project["all_ads"].fetch("2026-03-01", "2026-03-03")

        assert project.replay(name).differences == []
