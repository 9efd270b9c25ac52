"""Every error that a user can cause. Each says what is wrong, where, and what to do next."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self


@dataclass(frozen=True)
class Remedy:
    """One thing to do about an error. Python, commands and panels each word the way to do it."""

    action: str
    """What to do, in words that hold anywhere and without a full stop: "Leave such rows out"."""
    setting: str | None = None
    """The datastream's setting that does it, such as `read.decimal`."""
    value: object = None
    call: str | None = None
    """The method of a datastream or project that does it, such as `test_mapping`."""
    arguments: tuple[object, ...] = ()

    def in_python(self) -> str:
        if self.setting:
            return f"{self.action}: set `{self.setting}{'' if self.value is None else f': {self.value}'}`."
        if self.call:
            return f"{self.action}: {self.call}({', '.join(map(repr, self.arguments))})."
        return f"{self.action}."


class BundlekitError(Exception):
    """The base of all errors: a cause, remedies, and the place as attributes. Those that don't apply are None."""

    datastream: str | None = None
    file: str | None = None
    row: int | None = None
    column: str | None = None
    field: str | None = None
    line: int | None = None
    position: int | None = None

    def __init__(self, cause: str, *remedies: Remedy, **facts: Any) -> None:
        super().__init__(cause)
        self.remedies = remedies
        self.__dict__.update(facts)

    @property
    def cause(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return " ".join([self.cause, *(remedy.in_python() for remedy in self.remedies)])

    def amended(self, more: str = "", *remedies: Remedy, **facts: Any) -> Self:
        """Return a copy with a further sentence in its cause, further remedies or further facts."""
        copy = type(self)(f"{self.cause} {more}".strip())
        copy.__dict__.update(self.__dict__, **facts, remedies=(*self.remedies, *remedies))
        return copy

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
    """One way to settle a question. It saves a datastream's setting, or a decision about some files, or both."""

    label: str
    setting: str | None = None
    value: Any = None
    kind: str | None = None
    """What it says, in a word: `newer`, `older`, `merge`, `both`, `spread`, `accept` and others."""
    file_ids: tuple[int, ...] = ()
    """The files that the decision is about. It holds for no others."""
    topic: str = ""
    """Tells several questions about the same files apart."""
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    """Plain data that is saved with the decision."""
    total: str | None = None
    """The total that it would give, for people."""
    reach: str | None = None
    """How far it carries to later files, for people."""


class Question(BundlekitError):
    """The data can be understood in more than one way, and an answer must say which."""

    answers: Sequence[Answer] = ()
    """The likeliest comes first."""
    files: Sequence[str] = ()
    """The labels of the files that it is about, in order of collection."""


def closest(name: str, known: Iterable[str]) -> str:
    """Return a sentence such as " Closest: 'Campaign'." to end a message with, or nothing."""
    folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(str(name).casefold()[:200], folded, n=1, cutoff=0.4)
    return f" Closest: {folded[matches[0]]!r}." if matches else ""
