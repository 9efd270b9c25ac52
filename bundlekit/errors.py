"""Every error that a user can cause. Each says what is wrong, where, and what to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


class BundlekitError(Exception):
    """The base of all errors. The facts of an error are its attributes; those that don't apply are None."""

    datastream: str | None = None
    file: str | None = None
    row: int | None = None
    column: str | None = None
    field: str | None = None
    line: int | None = None
    position: int | None = None

    def __init__(self, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.__dict__.update(facts)

    def _render_traceback_(self) -> list[str]:
        """Make Jupyter show the message in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class SettingsError(BundlekitError):
    """The project file is wrong."""


class UsageError(BundlekitError):
    """An argument of a call or command is wrong."""


class ReadError(BundlekitError):
    """A file can't be read as a table."""


class FormulaError(BundlekitError):
    """A formula can't work."""


class MappingError(BundlekitError):
    """A mapping doesn't fit a file, or rows can't be mapped."""


class BundleError(BundlekitError):
    """A bundle can't be fetched."""


class WriteError(BundlekitError):
    """A file can't go into a table."""


class ExportError(BundlekitError):
    """Rows can't be written to the file that was asked for."""


class StoreError(BundlekitError):
    """The project's data can't be opened or written."""


class CatalogError(StoreError):
    """The catalog is missing or older than the originals."""


class ConnectorError(BundlekitError):
    """A connector can't deliver its files."""


class RunError(BundlekitError):
    """A notebook run or its replay failed."""


class ClusterError(BundlekitError):
    """A Dask cluster can't be reached, or can't finish the work."""


class Cancelled(BundlekitError):
    """The user stopped the work before it changed anything."""


@dataclass(frozen=True)
class Answer:
    """One way to settle a question: a datastream's setting, such as `read.decimal`, and its value."""

    label: str
    setting: str
    value: str


class Question(BundlekitError):
    """The data can be understood in more than one way, and a setting must say which."""

    answers: Sequence[Answer] = ()


def closest(name: str, known: Iterable[str]) -> str:
    """Return a sentence such as " Closest: 'Campaign'." to end a message with, or nothing."""
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(str(name).casefold()[:200], folded, n=1, cutoff=0.4)
    return f" Closest: {folded[matches[0]]!r}." if matches else ""
