"""Commands on a project as a whole."""

from pathlib import Path
from typing import Annotated

import typer

from bundlekit.cli.app import HERE, Folder, Json, command, show


@command("Start")
def init(
    directory: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where, if not in --project.")] = None,
    folder: Folder = HERE,
    as_json: Json = False,
) -> None:
    """Start an empty project. An existing one stays as it is."""
    from bundlekit.project import Project

    project = Project.create(directory or folder)
    advice = "Add datastreams to it, or do so in panels with `bundlekit lab`."
    show({"project": project.folder}, as_json, f"The project file is {project.file}. {advice}")
