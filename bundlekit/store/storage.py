"""A shelf outside the project's folder, and the guard that keeps two projects from sharing one."""

from pathlib import Path
from typing import Final

from bundlekit.errors import CatalogError, StoreError
from bundlekit.store.catalog import Catalog
from bundlekit.store.s3 import S3Shelf
from bundlekit.store.shelf import AREAS, Shelf

_OWNER: Final = "owner.txt"


def shelf_at(project: Path, storage: str) -> Shelf:
    if storage.startswith("s3://"):
        return S3Shelf(project / "data", storage.rstrip("/"))
    return Shelf((project / Path(storage).expanduser()).resolve())


def check_owner(shelf: Shelf, project: Path) -> bool:
    """Refuse another project's storage, and tell whether it is marked as this one's."""
    if not shelf.exists(_OWNER):
        return False
    if (owner := shelf.read(_OWNER).decode()) != str(project):
        raise StoreError(
            f"The storage {shelf.location('')} belongs to the project in {owner}. If that project has moved here, "
            f"delete {shelf.location(_OWNER)}. A copy of a project needs a copy of the storage, without that file."
        )
    return True


def check_empty(shelf: Shelf) -> None:
    if any(map(shelf.is_used, AREAS)):
        raise CatalogError(
            f"The storage {shelf.location('')} holds files that this project's catalog doesn't know. Use an empty "
            "one. If they are this project's, `bundlekit check --repair` rebuilds the catalog from them."
        )


def claim(shelf: Shelf, catalog: Catalog) -> None:
    """Mark a storage as this project's, if it holds the project's files."""
    project = catalog.path.parents[1]
    if check_owner(shelf, project):
        return
    kept = next((file for name in catalog.names() for file in catalog.files(name) if not file.purged), None)
    if kept and not shelf.exists(shelf.original(kept.hash)):
        raise StoreError(
            f"The storage {shelf.location('')} lacks this project's files. Move all folders of the old place there, "
            "or set `storage` back."
        )
    shelf.write(_OWNER, str(project).encode())
