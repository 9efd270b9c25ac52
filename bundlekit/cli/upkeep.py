"""Commands that look after the store."""

from typing import Annotated

import typer

from bundlekit.cli.app import HERE, Folder, Json, command, open_project, show


@command("Upkeep")
def check(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild what is lost or damaged.")] = False,
    folder: Folder = HERE,
    as_json: Json = False,
) -> None:
    """Verify the settings, the stored files, the catalog and the tables."""
    checkup = open_project(folder).check(repair=repair)
    show(checkup, as_json)
    raise typer.Exit(0 if checkup.ok else 1)


@command("Upkeep")
def compact(
    deleted_files: Annotated[bool, typer.Option("--deleted-files", help="Also remove deleted files for good.")] = False,
    folder: Folder = HERE,
    as_json: Json = False,
) -> None:
    """Merge the tables' small data files, and free the space of replaced data."""
    show(open_project(folder).compact(deleted_files=deleted_files), as_json)
