from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from bundlekit.context.hooks import hooks
from bundlekit.runs.receipts.models import Receipt, versions
from bundlekit.runs.receipts.recording import Recorder

MAPPING = {"date": "Day", "campaign_name": "Campaign", "cost": "Cost"}


@pytest.fixture
def ads(project):
    """A project with the empty datastreams search and social, and the bundle all_ads."""
    project.add("search", mapping=MAPPING)
    project.add("social", mapping=MAPPING)
    project.add("all_ads", bundle={"datastreams": ["search", "social"]})
    return project


@pytest.fixture
def report(csv):
    return lambda name, *rows: csv("Day,Campaign,Cost", *rows, name=name)


@pytest.fixture
def answer():
    """Give each open question of a datastream the answer of one kind."""

    def answer_all(stream, kind):
        while questions := stream.questions():
            stream.answer(next(one for one in questions[0].answers if one.kind == kind))

    return answer_all


@pytest.fixture
def recording():
    """Record calls as a run's kernel does, without the seconds that a kernel takes to start. Gives the run's name."""
    numbers = count(1)

    @contextmanager
    def record(project):
        folder = project.folder / "runs" / f"run{next(numbers)}"
        folder.mkdir(parents=True)
        Receipt(notebook="own", started_at=datetime.now(UTC), outcome="ok", versions=versions()).write(folder)
        hooks.append(Recorder(project.folder, folder))
        try:
            yield folder.name
        finally:
            hooks.pop()

    return record


@pytest.fixture
def fetched(recording):
    """Record one fetch of all_ads, by default of March 2026, and return the run."""

    def fetch(project, start="2026-03-01", end="2026-03-31", bundle="all_ads", **settings):
        with recording(project) as name:
            project[bundle].fetch(start, end, **settings)
        return project.find_run(name)

    return fetch


@pytest.fixture
def notebook(tmp_path):
    """Write a notebook whose first cell holds its parameters."""

    def write(parameters, *cells, name="own"):
        first = new_code_cell(parameters, metadata={"tags": ["parameters"]})
        path = tmp_path / f"{name}.ipynb"
        nbformat.write(new_notebook(cells=[first, *map(new_code_cell, cells)]), path)
        return path

    return write


@pytest.fixture
def contents():
    """Return the bytes of every file under a folder, by relative path."""
    return lambda folder: {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
