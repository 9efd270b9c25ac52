"""Commands that tell what needs attention, and that bring a project up to date."""

from typing import Annotated

import typer

from bundlekit.cli.app import HERE, Cluster, Folder, Json, command, named, open_project, show
from bundlekit.guidance.shell import remedy_for_a_shell

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[DATASTREAM]...", help="Only these and their members.", show_default=False),
]


@command("Every day")
def status(names: Names = None, folder: Folder = HERE, as_json: Json = False) -> None:
    """List what is asking, failed, out of date or waiting. The status is 0 only if nothing is."""
    found = open_project(folder).status(*names or ())
    show(found, as_json, "\n".join(found.lines(lambda remedy, name: remedy_for_a_shell(remedy, name, named(folder)))))
    raise typer.Exit(0 if found.ok else 1)


@command("Every day")
def update(names: Names = None, cluster: Cluster = None, folder: Folder = HERE, as_json: Json = False) -> None:
    """Collect from the connectors, process what waits, and bring the bundles' tables up to date."""
    show(open_project(folder, cluster).update(*names or ()), as_json)
