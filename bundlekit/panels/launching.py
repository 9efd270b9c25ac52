"""Opens JupyterLab on a project, with the workbench running."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

import nbformat
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_notebook, new_output

from bundlekit.errors import UsageError
from bundlekit.locations.assets import asset

NOTEBOOK: Final = "workbench.ipynb"

_SOURCE: Final = "import bundlekit as bk\n\nproject = bk.Project()\nproject.ui()"
_KERNEL: Final = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebook(folder: Path) -> Path:
    """Write a notebook that starts the workbench when it is opened. One with the user's work stays as it is."""
    path = folder / NOTEBOOK
    if path.exists() and not _is_untouched(path):
        return path
    start = new_output(
        "display_data", {"application/javascript": asset("widgets", "lab", "start.js").read_text("utf-8")}
    )
    cell = new_code_cell(_SOURCE, id="workbench", outputs=[start], metadata={"jupyter": {"source_hidden": True}})
    notebook = new_notebook(cells=[cell], metadata={"kernelspec": _KERNEL})
    try:
        nbformat.write(notebook, path)
    except OSError as error:
        raise UsageError(f"Can't write {path}: {error.strerror}. Check the folder's rights.") from None
    # JupyterLab runs a saved script only in a notebook that is trusted.
    NotebookNotary().sign(notebook)
    return path


def _is_untouched(path: Path) -> bool:
    try:
        cells = nbformat.read(path, as_version=4).cells
    except (OSError, ValueError, nbformat.ValidationError):
        return False
    return [cell.source for cell in cells if cell.source.strip()] == [_SOURCE]


def open_lab(folder: Path, options: Sequence[str] = ()) -> None:
    """Serve JupyterLab until it is stopped. `options` are its own."""
    from jupyterlab.labapp import LabApp

    own = [
        f"--ServerApp.root_dir={folder}",
        "--LabApp.expose_app_in_browser=True",
        # The address that JupyterLab prints would otherwise lead to its launcher.
        f"--LabApp.default_url=/lab/tree/{NOTEBOOK}",
    ]
    LabApp.launch_instance([str(write_notebook(folder)), *own, *options])  # type: ignore[no-untyped-call]
