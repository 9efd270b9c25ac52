"""When schedules are due. A time is counted by its day on the calendar, so a clock change can't skip or repeat it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Final, Literal, get_args
from zoneinfo import ZoneInfo

from dateutil.rrule import DAILY, rrule

from bundlekit.settings.graph import DependenceGraph, Vertex
from bundlekit.settings.models import Every, ProjectSettings, ScheduleSettings
from bundlekit.values.days import relative_range

Verb = Literal["collect", "fetch", "process"]
VERBS: Final[tuple[Verb, ...]] = get_args(Verb)
_WEEKDAYS: Final = {name: number for number, name in enumerate(get_args(Every)[1:])}


@dataclass(frozen=True)
class Task:
    """One verb for one datastream. Each is a run of its own, so that a failure doesn't stop the others."""

    verb: Verb
    datastream: str
    entry: int
    schedule: ScheduleSettings
    zone: ZoneInfo

    @property
    def when(self) -> str:
        every = self.schedule.every
        return f"{every if every == 'daily' else f'every {every.title()}'} at {self.schedule.at:%H:%M}"

    @property
    def key(self) -> str:
        """Identifies the task, wherever its schedule stands in the project file."""
        days = f" for {self.schedule.range}" if self.verb == "fetch" else ""
        return f"{self.verb} {self.datastream}{days}, {self.when}"

    def moment(self, day: date) -> datetime:
        """Return when it is due on a day. At a clock change, a skipped time moves later and a doubled one runs once."""
        return datetime.combine(day, self.schedule.at, self.zone).astimezone(UTC)

    def days_after(self, day: date) -> Iterator[date]:
        first = datetime.combine(day + timedelta(1), time())
        return (found.date() for found in rrule(DAILY, first, byweekday=_WEEKDAYS.get(self.schedule.every)))

    def last_day(self, now: datetime) -> date:
        """Return the latest day whose time has come."""
        days = self.days_after(now.astimezone(self.zone).date() - timedelta(16))
        last = next(days)
        while self.moment(day := next(days)) <= now:
            last = day
        return last

    def parameters(self, day: date, succeeded: date, today: date) -> tuple[str, dict[str, object]]:
        """Return the notebook and its parameters for the time on a day."""
        if self.verb != "fetch":
            return self.verb, {"datastream": self.datastream} | ({"today": today} if self.verb == "collect" else {})
        # One run makes up for all times that were missed or failed, so it must cover their days as well.
        first = min(day, next(self.days_after(succeeded)))
        start, end = relative_range(self.schedule.range, first)[0], relative_range(self.schedule.range, day)[1]
        return "bundle", {"bundle": self.datastream, "start": start, "end": end}


def tasks_of(settings: ProjectSettings) -> list[Task]:
    """List the tasks so that each comes after those whose data it takes, in case several are due at once."""
    tasks = []
    for entry, schedule in enumerate(settings.schedules):
        for verb in VERBS:
            tasks += [
                Task(verb, name, entry, schedule, ZoneInfo(settings.timezone)) for name in getattr(schedule, verb)
            ]
    depths = DependenceGraph(settings).depths()
    return sorted(tasks, key=lambda task: (VERBS.index(task.verb), depths[Vertex(task.datastream)], task.schedule.at))


def described(schedule: ScheduleSettings) -> str:
    named = ((verb, ", ".join(getattr(schedule, verb))) for verb in VERBS)
    return "; ".join(
        f"{verb} {names}" + (f" for {schedule.range}" if verb == "fetch" else "") for verb, names in named if names
    )
