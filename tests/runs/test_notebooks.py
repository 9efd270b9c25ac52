"""nbval compares the notebooks' outputs, but passes over a cell that was saved without being run."""

import json
import re
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_saved_executed_and_its_links_lead_somewhere(path):
    cells = nbformat.read(path, as_version=4).cells

    counts = [cell.execution_count for cell in cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    links = [link for cell in cells for link in re.findall(r"\]\(([^)]+\.ipynb)\)", cell.source)]
    assert [link for link in links if not (path.parent / link).is_file()] == []


def test_binder_opens_the_first_notebook():
    workspace = json.loads((ROOT / "binder" / "workspace.json").read_text())
    first = min(ROOT.glob("notebooks/*.ipynb")).relative_to(ROOT).as_posix()

    assert workspace["data"]["layout-restorer:data"]["main"]["current"] == f"notebook:{first}"
