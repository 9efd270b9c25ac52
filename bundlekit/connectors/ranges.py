"""Connectors that are asked for days. Each file that they deliver covers its days completely."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, ClassVar, Final
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from bundlekit.connectors.base import Connector, Delivered, Delivery, Request, Settings
from bundlekit.connectors.progress import FIRST_DAYS, Progress, runs
from bundlekit.connectors.records import Record, write_records
from bundlekit.errors import ConnectorError, UsageError
from bundlekit.values.days import MAX_RANGE_DAYS, Range, as_day, as_range, compact_day, days_of, span, spans
from bundlekit.workers.local import reporter

DAY: Final = timedelta(1)


def _day(value: str | date) -> date:
    try:
        return as_day(value, "It")
    except UsageError as error:
        raise ValueError(str(error)) from None


class RangeSettings(Settings):
    start: Annotated[date, BeforeValidator(_day)] | None = Field(
        None, description=f"The first day to collect. Without it: {FIRST_DAYS} days before the first collection."
    )
    lookback: int = Field(7, ge=0, le=MAX_RANGE_DAYS, description="How many past days each collection fetches again.")


@dataclass(frozen=True)
class Window:
    """The days from `first` to `last`, as the project's zone cuts them."""

    first: date
    last: date
    zone: ZoneInfo

    @property
    def start(self) -> datetime:
        """The first moment, in UTC."""
        return datetime.combine(self.first, time(), self.zone).astimezone(UTC)

    @property
    def stop(self) -> datetime:
        """The first moment after the window, in UTC."""
        return datetime.combine(self.last + DAY, time(), self.zone).astimezone(UTC)

    def day_of(self, text: str) -> date:
        """Return the day of an ISO date, or of an ISO timestamp with an offset."""
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(self.zone) if moment.tzinfo else moment).date()


class NotReady(Exception):
    """The service has no complete data from `day` on."""

    def __init__(self, day: date) -> None:
        self.day = day


class TooMany(Exception):
    """A window has more records than the service gives for one query."""


class Feed(ABC):
    """The open connection of one collection."""

    day_column: ClassVar[str | None] = None
    """The column that the service filters on and the preset maps. A record outside its window stops the fetch."""
    columns: ClassVar[tuple[str, ...]] = ()
    """Columns that every record gets, since services leave out what is empty."""
    window_days: ClassVar[int] = 31

    @abstractmethod
    def records(self, window: Window) -> Iterable[Record]:
        """Yield all of the window's records, flat. May raise NotReady or TooMany."""

    def history(self, today: date) -> Range:
        """Return the first and last day that the service can give."""
        return date.min, today

    def changed(self, since: Window) -> Iterable[date]:
        """Yield the days of the records that were added or changed since the window's start."""
        return ()

    def earlier_days(self, record: Record, window: Window) -> Iterable[date]:
        """Yield the days on which an earlier fetch may have found this record."""
        return ()


class RangeConnector(Connector):
    """Goes on from the last collection, with a lookback. A subclass only has to open a `Feed`."""

    settings: RangeSettings
    too_old: ClassVar[str] = "The service doesn't keep them."

    @abstractmethod
    def feed(self) -> AbstractContextManager[Feed]: ...

    def deliver(self, request: Request) -> Delivery:
        progress = Progress.of(request, self.settings.start)
        goes_on = request.start is None and request.end is None
        wanted = self._wanted(request, progress)
        notes = []
        if request.edited and progress.stale:
            wanted |= progress.stale
            notes.append(f"The connector's {' and '.join(request.edited)} changed, so all days were asked for again.")
        elif "complete" not in request.state and goes_on and not self.settings.start:
            notes.append(f"Asked for {spans(wanted)}. For earlier days, give the connector a `start`.")
        with self.feed() as feed:
            job = _Job(self.title, feed, request)
            if goes_on and progress.complete:
                # The extra day allows for a service that stamps its changes in another zone.
                since = Window(progress.checked - DAY, request.today, job.zone)
                wanted |= progress.complete.intersection(feed.changed(since))
            oldest, newest = feed.history(request.today)
            tried: set[date] = set()
            while days := {day for day in wanted - tried if oldest <= day <= newest}:
                job.fetch(days)
                tried |= days
                wanted |= job.moved_from & progress.complete
        old = {day for day in wanted if day < oldest}
        progress.record(wanted - old, job.fetched, request.today)
        if goes_on:
            progress.checked = request.today
        if old:
            notes.append(f"Not collected: {spans(old)}. {self.too_old}")
        if late := wanted - job.fetched - old - ({request.today} if goes_on else set()):
            notes.append(f"Not ready at {self.title} yet, and left for a later collection: {spans(late)}.")
        return Delivery(job.files, progress.as_state(), notes)

    def _wanted(self, request: Request, progress: Progress) -> set[date]:
        if request.start is not None:
            if request.start > request.today:
                raise ConnectorError(f"The start, {request.start}, is in the future. Today is {request.today}.")
            return set(days_of(*as_range(request.start, min(request.end or date.max, request.today))))
        if (request.today - progress.first).days > MAX_RANGE_DAYS:
            raise ConnectorError(f"The connector's start, {progress.first}, is over 100 years ago. Check its year.")
        due = {day for day in progress.due(request.today, self.settings.lookback) if day <= (request.end or date.max)}
        if request.end and not due:
            raise ConnectorError(f"No day up to {request.end} is left to collect. Give a start to fetch days again.")
        return due


class _Job:
    """Turns days into files, narrowing the windows where the service requires it."""

    def __init__(self, title: str, feed: Feed, request: Request) -> None:
        self.title, self.feed, self.scratch, self.zone = title, feed, request.scratch, ZoneInfo(request.zone)
        self.files: list[Delivered] = []
        self.fetched: set[date] = set()
        self.moved_from: set[date] = set()

    def fetch(self, days: set[date]) -> None:
        size = self.feed.window_days
        ranges = deque(
            (first, min(first + (size - 1) * DAY, end))
            for start, end in runs(days)
            for first in days_of(start, end)[::size]
        )
        report = reporter(f"Fetching from {self.title}")
        while ranges:
            report(len(self.fetched & days), len(days))
            first, last = ranges.popleft()
            try:
                self._save(Window(first, last, self.zone))
            except NotReady as signal:
                if signal.day > first:
                    ranges.appendleft((first, min(signal.day, last) - DAY))
            except TooMany:
                if first == last:
                    raise ConnectorError(
                        f"{first} has more records than {self.title} gives for one query. "
                        "Divide them over several datastreams, each with a narrower query."
                    ) from None
                middle = first + (last - first).days // 2 * DAY
                ranges.extendleft([(middle + DAY, last), (first, middle)])

    def _save(self, window: Window) -> None:
        name = f"{self.title.lower().replace(' ', '_')}-{compact_day(window.first)}-{compact_day(window.last)}.jsonl"
        write_records(self._checked(window), self.scratch / name)
        self.files.append(Delivered(self.scratch / name, name, asked=(window.first, window.last)))
        self.fetched.update(days_of(window.first, window.last))

    def _checked(self, window: Window) -> Iterator[Record]:
        blank, column = dict.fromkeys(self.feed.columns), self.feed.day_column
        for record in self.feed.records(window):
            if column and not window.first <= (day := self._day(record, column, window)) <= window.last:
                raise ConnectorError(
                    f"{self.title} was asked for {span(window.first, window.last)} and sent a record whose {column} "
                    f"is {day}. The date filter had no effect, so these days can't be trusted to be complete."
                )
            self.moved_from.update(self.feed.earlier_days(record, window))
            yield blank | record

    def _day(self, record: Record, column: str, window: Window) -> date:
        try:
            return window.day_of(record[column])
        except (KeyError, TypeError, ValueError):
            raise ConnectorError(f"{self.title} sent a record without a date such as 2021-03-01 in {column}.") from None
