"""Finds the notebook that is asked for, and checks the parameters against it before a kernel starts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import nbformat

from bundlekit.errors import UsageError, closest
from bundlekit.locations.assets import asset
from bundlekit.project_file import ProjectFile
from bundlekit.runs.notebooks.job_parameters import JOBS
from bundlekit.runs.notebooks.parameters import check_names, declared_in, typed

KERNEL: Final = {"name": "python3", "display_name": "Python 3", "language": "python"}
_DAYS: Final = ("start", "end", "date_range")


@dataclass(frozen=True)
class PreparedNotebook:
    name: str
    notebook: nbformat.NotebookNode
    parameters: dict[str, Any]
    """As the receipt has them."""
    takes_project: bool


def prepare(project: ProjectFile, notebook: str | os.PathLike[str], given: Mapping[str, Any]) -> PreparedNotebook:
    path = _find(project.folder, os.fspath(notebook))
    node = _read(path)
    tagged = (cell for cell in node.cells if cell.cell_type == "code" and "parameters" in cell.metadata.get("tags", ()))
    declared = declared_in(next((cell.source for cell in tagged), ""))
    check_names(path.stem, given, declared)
    if given.get("project") is not None and Path(str(given["project"])).expanduser().resolve() != project.folder:
        raise UsageError(
            f"The run belongs to {project.folder}, so its parameter project can't be {given['project']}. "
            "Open that project instead, or give it with --project."
        )
    # A copy of a built-in notebook still names its job, and may declare further parameters.
    job = JOBS.get(str(node.metadata.get("bundlekit", {}).get("job")))
    rest, today = given.keys() - {"project", *(job.names if job else ())}, project.context().today()
    parameters = {name: typed(name, value, declared[name].kind, today) for name, value in given.items() if name in rest}
    if job:
        defaults = {name: found.default for name, found in declared.items() if found.default is not None}
        # Days that are given, or that the job has resolved, take the place of a default range in either form.
        unset = {name: None for name in _DAYS if name in defaults}
        chosen = defaults | (unset if given.keys() & _DAYS else {}) | dict(given)
        parameters = unset | job(project, chosen).values | parameters
    return PreparedNotebook(path.stem, node, parameters, "project" in declared)


def _find(project: Path, name: str) -> Path:
    if name in JOBS:
        return asset("notebooks", f"{name}.ipynb")
    file = Path(name if name.endswith(".ipynb") else f"{name}.ipynb").expanduser()
    places = (Path(), project, project / "notebooks")
    for path in (place / file for place in places):
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
            return path
    known = [*JOBS, *(path.stem for place in places for path in place.glob("*.ipynb"))]
    raise UsageError(
        f"There is no notebook {name!r}.{closest(file.stem, known)} Give {', '.join(JOBS)} or the path of your own."
    )


def _read(path: Path) -> nbformat.NotebookNode:
    try:
        node: nbformat.NotebookNode = nbformat.read(path, as_version=4)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise UsageError(f"{path} is not a Jupyter notebook. Open it in JupyterLab to see what is wrong.") from None
    if (language := node.metadata.get("kernelspec", {}).get("language", "python")).lower() != "python":
        raise UsageError(f"{path} is written in {language}. Only Python notebooks can be run.")
    # The values of an earlier run would otherwise stand, without being in the receipt.
    node.cells = [cell for cell in node.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
    node.metadata.pop("papermill", None)
    return node
