import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bundlekit as bk
from bundlekit.cli import app


@pytest.fixture
def run(project):
    project.add("ads", mapping={"date": "Day", "cost": "Cost"})
    project.add("all", bundle={"datastreams": ["ads"]})

    def run(*words, status=0):
        result = CliRunner().invoke(app, [*map(str, words), "--project", str(project.folder)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    return run


def test_the_commands_take_a_file_to_a_bundle_and_a_table(run, csv, tmp_path):
    april = ("--start", "2026-04-01", "--end", "20260402")
    assert (
        run("collect", "ads", csv("Day,Cost", "2026-04-01,0.10", "2026-04-01,0.20", name="a.csv"), "--json")["rows"]
        == 2
    )
    assert "ads-20260401.csv" in run("explain", "all", *april)
    assert run("fetch", "all", *april, "--json")["totals"] == [{"datastream": "ads", "rows": 2, "cost": "0.3"}]
    assert "2026-04-02" in run("fetch", "all", *april, "-o", tmp_path / "fetched.xlsx")
    assert run("process", "ads", "--dry-run", "--json")["added"] == 2
    assert "processed 1 file" in run("process", "ads")
    run("export", "ads", tmp_path / "table.csv", "--lineage")
    run("export", "all", tmp_path / "last.parquet")
    assert [len(bk.read(tmp_path / name)) for name in ("fetched.xlsx", "table.csv", "last.parquet")] == [2, 2, 2]
    assert run("delete", "ads", "1", "--json")["removed"] == 2
    assert "Deleted" in run("files", "ads")
    run("restore", "ads", "a.csv")
    run("reprocess", "ads", "a.csv")
    assert [stream["table_rows"] for stream in run("files", "--json")] == [2, 0]
    assert "no rows with errors" in run("errors", "ads")
    assert "freed" in run("compact")
    assert run("check", "--json")["ok"]


def offered(output):
    """Return the words of each command that saves an answer, without the project."""
    return [shlex.split(line)[1:-2] for line in re.findall(r"^ +(bundlekit answer .*)", output, re.MULTILINE)]


def total(project):
    return float(project["ads"].table()["cost"].sum())


def test_a_stop_shows_the_command_for_each_answer_which_can_be_taken_back(run, project, csv):
    run("collect", "ads", csv("Day,Cost", "2026-04-01,10", "2026-04-02,20", name="a.csv"))
    assert "waiting" in run("status", status=1)
    run("update")
    run("collect", "ads", csv("Day,Cost", "2026-04-02,20.50", "2026-04-03,30", name="b.csv"))

    assert "`bundlekit answer ads" in run("process", "ads", "--dry-run")
    stop = run("update", status=1)
    assert "That gives cost 60.50" in stop and "That gives cost 80.50" in stop
    assert offered(stop) == offered(run("answer")) == offered(run("process", "ads", status=1))
    assert [one["state"] for one in run("status", "--json", status=1)["entries"]] == ["asking"]
    run(*next(words for words in offered(stop) if "both" in words))
    run("update")
    assert total(project) == 80.5

    (saved,) = run("answer", "all", "--list", "--json")
    assert "a.csv and b.csv" in run("answer", "all", "--take-back", saved["id"])
    assert "ads has no open question" in run("answer", "all", "newer")
    run("update")
    assert (total(project), run("status").strip()) == (60.5, "Everything is up to date.")


def test_a_command_that_was_shown_never_answers_another_question(run, project, csv):
    for day in (1, 5):
        for cost in (1, 7):
            run("collect", "ads", csv("Day,Cost", f"2026-04-0{day},{cost * day}"))
    first, second = (words for words in offered(run("answer", "ads")) if "merge" in words)
    assert "--question" in run("answer", "ads", "merge", status=1)

    run(*first)
    assert "no open question" in run(*first, status=1)
    assert "no answer 'nwer'" in run("answer", "ads", "nwer", status=1)
    run(*second)

    run("update")
    assert total(project) == 7 + 35


def test_a_question_about_a_file_that_was_not_stored_is_answered_by_its_setting(run, project, tmp_path):
    path, row = tmp_path / "two.json", [{"Day": "2026-04-01", "Cost": 1}]
    path.write_text(json.dumps({"planned": row, "spent": [row[0] | {"Cost": 2}]}))

    run(*next(words for words in offered(run("collect", "ads", path, status=1)) if "spent" in words[-1]))

    run("collect", "ads", path)
    run("update")
    assert total(project) == 2


def test_an_overlap_that_release_0_1_0_settled_is_answered_on_review(run, project):
    shutil.rmtree(project.folder)
    shutil.copytree(Path(__file__).parent / "store" / "format-1-weeks", project.folder)
    assert run("answer", "meta", "--json") == []

    run(*next(words for words in offered(run("answer", "meta", "--review")) if "newer" in words))

    assert run("answer", "meta", "--review", "--json") == []
    assert float(project["meta"].table()["cost"].sum()) == 3000


def test_files_of_named_accounts_both_count_unasked(run, project, csv):
    run("collect", "ads", csv("Day,Cost", "2026-04-01,10"), "--account", "DE")
    run("collect", "ads", csv("Day,Cost", "2026-04-01,11"), "--account", "FR")
    run("update")
    assert ([file["account"] for file in run("files", "ads", "--json")], total(project)) == (["DE", "FR"], 21)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["collect", "adz", "x.csv"], "Closest: 'ads'"),
        (["collect", "ads", "nowhere/x.csv"], "no file"),
        (["collect", "ads"], "no connector"),
        (["fetch", "ads", "--start", "2026-04-01", "--end", "2026-04-01"], "not a bundle"),
        (["fetch", "all", "--start", "2026-04-01", "--end", "April"], "no date"),
        (["export", "ads", "x.csv"], "Process it first"),
        (["delete", "ads", "\x1b[2Jx.csv"], "no file"),
    ],
)
def test_a_mistake_gives_a_message_and_a_failing_status(run, words, message):
    output = run(*words, status=1)
    assert message in output
    assert "Traceback" not in output and "\x1b" not in output
    assert message in run(*words, "--json", status=1)["message"]


def test_init_keeps_an_existing_project(run, project):
    run("init")
    assert list(project) == ["ads", "all"]


def test_check_fails_on_damage(run, project, csv):
    run("collect", "ads", csv("Day,Cost", "2026-04-01,1"))
    next((project.folder / "data" / "originals").iterdir()).unlink()
    assert "missing or damaged" in run("check", status=1)


@pytest.mark.parametrize(
    "code", ["import bundlekit as bk; bk.Project", "from bundlekit.cli import app; app(['--help'])"]
)
def test_starting_loads_no_heavy_library(code):
    report = (
        "import atexit, sys; atexit.register(lambda: print({'pandas', 'papermill', 'ipywidgets'} & {*sys.modules}))"
    )
    output = subprocess.run([sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True, check=True)
    assert output.stdout.splitlines()[-1] == "set()"
