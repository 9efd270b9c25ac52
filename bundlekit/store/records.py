"""What the catalog keeps. These models are the stored format: changing them needs a new format version.

The parts of a file's record are plain dataclasses, which load faster: every call loads all records of its datastream.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, ClassVar, Final, Literal

from pydantic import BaseModel

from bundlekit.settings.fields import FieldType
from bundlekit.store.journal import Kind

Status = Literal["Not processed", "Complete", "Deleted"]
Origin = Literal["upload", "listing", "request", "snapshot", "bundle"]
"""How a file came: from the user; from a connector that lists files, asks for days or takes all rows; or by a fetch."""

Day = date | None
"""None stands for the rows that have no day."""


class Record(BaseModel):
    KIND: ClassVar[Kind]
    DERIVED: ClassVar[set[str]] = set()
    """The fields that the journal leaves out, since they can be worked out again."""

    id: int

    def facts(self) -> str:
        return self.model_dump_json(exclude=self.DERIVED, exclude_defaults=True)


@dataclass(slots=True)
class Copy:
    """Where a file's text rows lie. Small files share one Parquet file."""

    stamp: str
    key: str
    offset: int
    rows: int
    shape: str
    titled: tuple[date, date] | None = None
    """The range that the file's title gives."""


@dataclass(slots=True)
class DayIndex:
    """A file's rows per day, under the settings that the stamp stands for."""

    stamp: str
    days: list[tuple[Day, int]]


class Fetched(BaseModel):
    """The layout of a bundle's own file, whose original is Parquet that is ready to use."""

    columns: dict[str, FieldType]
    mapped: bool
    concatenated: bool
    by_created_date: bool
    date_key: str | None
    """The column that gives each row's day. None: the file has inner columns for the day and the matched day."""
    counts: list[tuple[date, date, int]]
    """The matched day, the rows' own day and the number of rows."""
    sources: dict[str, str] = {}
    """For each member, a fingerprint of its files and settings in the range."""


@dataclass(slots=True)
class Inspection:
    """What mapping a whole file gave, under the settings that the stamp stands for."""

    stamp: str
    filtered: int = 0
    errors: int = 0
    first_error: str | None = None
    first_dayless_row: int | None = None
    error_keys: tuple[str, ...] = ()


@dataclass(slots=True)
class Share:
    """A file's rows in one part of the table. The stamp changes whenever those rows would."""

    stamp: str
    rows: int = 0
    used: int = 0


class StoredFile(Record):
    KIND = "file"
    DERIVED: ClassVar[set[str]] = {"text", "index", "used", "inspection", "shares", "refusal"}

    name: str
    label: str
    """The name, followed by the id if an earlier file has the same one."""
    hash: str
    size: int
    origin: Origin
    created: datetime
    call: int
    """The id of the first file of the same call."""
    modified: float = 0
    start: date | None = None
    end: date | None = None
    zone: str | None = None
    """The zone whose midnights cut those days, if that mattered."""
    continues: int | None = None
    fetched: Fetched | None = None
    status: Status = "Not processed"
    purged: bool = False
    processed_at: datetime | None = None
    refusal: str | None = None
    text: Copy | None = None
    index: DayIndex | None = None
    used: DayIndex | None = None
    """The same after filters and skip rules."""
    inspection: Inspection | None = None
    shares: dict[str, Share] = {}

    @property
    def rows(self) -> int:
        if self.fetched:
            return sum(rows for _, _, rows in self.fetched.counts)
        return self.text.rows if self.text else 0


class TableState(BaseModel):
    """The commit that the files' shares describe."""

    marker: int
    version: int
    columns: dict[str, FieldType]
    stamp: str


class Pending(BaseModel):
    """What the catalog must say once the table's next commit has happened."""

    table: TableState
    files: list[StoredFile]
    action: str
    message: str


class StreamState(Record):
    KIND = "datastream"
    DERIVED: ClassVar[set[str]] = {"connector_state", "table", "pending"}

    name: str
    connector: str | None = None
    connector_state: dict[str, Any] = {}
    table: TableState | None = None
    pending: Pending | None = None


RECORDS: Final[dict[Kind, type[Record]]] = {record.KIND: record for record in (StreamState, StoredFile)}
