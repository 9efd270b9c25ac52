"""The manual's examples run, and its tables and links are complete."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bundlekit as bk
from bundlekit.cli import app
from bundlekit.demo.exports import write_exports
from bundlekit.settings import models
from bundlekit.settings.fields import BUILT_IN_FIELDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


@pytest.fixture
def beside_exports(tmp_path, monkeypatch):
    write_exports(tmp_path / "exports")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("beside_exports")
def test_the_readmes_five_lines_bundle_two_platforms():
    exec(blocks("README.md", "python")[0], {"bk": bk})
    assert set(bk.read("march.xlsx")["dt_datastream_name"]) == {"google", "meta"}


@pytest.mark.usefixtures("beside_exports")
def test_getting_started_runs_as_written():
    names = {}
    exec("\n".join(blocks("docs/getting-started.md", "python")), names)
    assert names["google"].settings.overlap == "newest"
    for line in blocks("docs/getting-started.md", "sh")[0].splitlines():
        result = CliRunner().invoke(app, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output


def test_the_example_project_file_is_valid(tmp_path):
    (tmp_path / "bundlekit.yml").write_text(blocks("docs/project-file.md", "yaml")[0])
    assert "all_ads" in bk.Project(tmp_path)


def test_every_setting_field_and_command_is_documented():
    kinds = [
        models.ProjectSettings,
        models.DatastreamSettings,
        models.ReadSettings,
        models.WriteSettings,
        models.BundleSettings,
    ]
    names = [*BUILT_IN_FIELDS, *(name for kind in kinds for name in kind.model_fields)]
    commands = [command.callback.__name__ for command in app.registered_commands]
    assert [name for name in names if f"`{name}`" not in text("docs/project-file.md")] == []
    assert [name for name in commands if f"`{name}`" not in text("docs/getting-started.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text(page))):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
