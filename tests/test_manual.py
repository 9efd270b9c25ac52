"""The manual's examples run, and its tables and links are complete."""

import pkgutil
import re
import runpy
import shlex
import shutil
from contextlib import closing, contextmanager, nullcontext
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


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """What the pages take for granted: exports, and a project that has the datastreams which they name."""
    folder = tmp_path_factory.mktemp("manual")
    exports = write_exports(folder / "exports")
    for name in ("march.csv", "Campaign report.csv", "exports/march.csv"):
        shutil.copy(exports["google"][0], folder / name)
    project = bk.Project.create(folder / "my-project")
    google = project.add("google", preset="google_ads")
    google.collect(folder / "march.csv")
    google.process()
    project.add("meta", preset="meta_ads").collect(exports["meta"])
    project.add("feed").collect(exports["tiktok"])
    project.add("all_ads", bundle={"datastreams": ["google", "meta"]})
    return folder


@pytest.fixture
def names(start, tmp_path, monkeypatch):
    """The variables that a page's blocks start with, in a copy of the folder."""
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "here"))
    project = bk.Project("my-project")
    return {"bk": bk, "project": project, "google": project["google"]}


@contextmanager
def with_stripe(names):
    standins = runpy.run_path(str(ROOT / "tests" / "connectors" / "standins.py"))
    with closing(standins["Stripe"]()) as stripe, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SECRET", standins["SECRET"])
        names["project"].add("stripe", connector=stripe.keys)
        yield


@contextmanager
def with_a_cluster(names):
    from distributed import Client

    with Client(processes=False, n_workers=1, dashboard_address=None) as names["client"]:
        yield


@contextmanager
def with_an_inbox(names):
    names["google"].configure(connector={"type": "files", "url": str(Path("exports/google").absolute())})
    yield


NEEDS = {"connectors.md": with_stripe, "scaling.md": with_a_cluster, "files.md": with_an_inbox}
OWN_TEST = ("README.md", "getting-started.md")


def run_blocks(page, names):
    for number, block in enumerate(blocks(page, "python"), 1):
        exec(compile(block, f"{page}, block {number}", "exec"), names)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page.name not in OWN_TEST], ids=lambda page: page.name
)
def test_a_pages_python_runs_as_written(page, names):
    with NEEDS.get(page.name, nullcontext)(names):
        run_blocks(page, names)

    assert bk.Project("my-project").check().ok


def test_the_readmes_five_lines_bundle_two_platforms(names):
    run_blocks("README.md", {"bk": names["bk"]})
    assert set(bk.read("march.xlsx")["dt_datastream_name"]) == {"google", "meta"}


@pytest.mark.usefixtures("names")
def test_getting_started_runs_as_written():
    run_blocks("docs/getting-started.md", names := {})
    assert names["google"].settings.overlap == "newest"
    for line in blocks("docs/getting-started.md", "sh")[0].splitlines():
        result = CliRunner().invoke(app, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output


def test_the_architecture_names_what_exists():
    packages = "|".join(path.stem for path in (ROOT / "bundlekit").iterdir())
    named = re.findall(rf"`((?:{packages})(?:\.\w+)+)`", text("docs/architecture.md"))
    assert len(named) > 20
    assert all(pkgutil.resolve_name(f"bundlekit.{name}") for name in named)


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
