"""A shelf outside the project's folder, and the guard that keeps two projects from sharing one."""

from pathlib import Path
from typing import Final

from bundlekit.errors import StoreError
from bundlekit.store.catalog import Catalog
from bundlekit.store.s3 import S3Shelf
from bundlekit.store.shelf import AREAS, Shelf

_OWNER: Final = "owner.txt"


def shelf_at(project: Path, storage: str) -> Shelf:
    if storage.startswith("s3://"):
        return S3Shelf(project / "data", storage.rstrip("/"))
    return Shelf((project / Path(storage).expanduser()).resolve())


def claim(shelf: Shelf, catalog: Catalog) -> None:
    """Make sure that the shelf is this catalog's, since freeing space removes all that the catalog doesn't know."""
    project, place = str(catalog.path.parents[1]), shelf.location("")
    if shelf.exists(_OWNER):
        with shelf.open(_OWNER) as file:
            owner = file.read().decode()
        if owner != project:
            raise StoreError(
                f"The storage {place} belongs to the project in {owner}. If that project has moved here, delete "
                f"{shelf.location(_OWNER)}. A copy of a project needs a copy of the storage, without that file."
            )
        if catalog.path.exists() or not shelf.is_used("originals"):
            return
    kept = next((file for name in catalog.names() for file in catalog.files(name) if not file.purged), None)
    if kept and not shelf.exists(shelf.original(kept.hash)):
        raise StoreError(
            f"The storage {place} lacks this project's files. Move the folders originals, copies, errors and tables "
            "there from the old place, or set `storage` back."
        )
    if not kept and any(map(shelf.is_used, AREAS)):
        raise StoreError(f"The storage {place} holds files that this project's catalog doesn't know. Use an empty one.")
    shelf.prepare()
    with shelf.writing(_OWNER) as path:
        path.write_bytes(project.encode())
