"""The command that opens the workbench."""

from typing import Annotated

import typer

from bundlekit.cli.app import HERE, Folder, command
from bundlekit.errors import UsageError


@command("Start", passes_options=True)
def lab(
    options: Annotated[list[str] | None, typer.Argument(help="JupyterLab's own, such as --port=8890.")] = None,
    folder: Folder = HERE,
) -> None:
    """Open the workbench in JupyterLab. In a folder without a project, start one."""
    from bundlekit.panels.launching import open_lab
    from bundlekit.project import Project

    if options and not options[0].startswith("-"):
        raise UsageError(f"{options[0]!r} is no option of JupyterLab. Give a project's folder with --project.")
    open_lab(Project.create(folder).folder, options or [])
