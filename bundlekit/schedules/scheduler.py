"""Runs the schedules that are due, and remembers which have run."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any, Final, Self

import polars as pl
from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from bundlekit.errors import BundlekitError, Cancelled, RunError
from bundlekit.output.display import Report
from bundlekit.project_file import ProjectFile
from bundlekit.runs.history import RUNS
from bundlekit.schedules.timetable import Task, described, tasks_of
from bundlekit.store import write_atomically
from bundlekit.values.frames import TIMESTAMP, SchemaDict

_PAUSE_SECONDS: Final = 20
_LISTING: Final[SchemaDict] = {
    "what": pl.String,
    "when": pl.String,
    "next_at": TIMESTAMP,
    "due": pl.Boolean,
    "last_at": TIMESTAMP,
    "last_outcome": pl.String,
}


class TaskRun(BaseModel):
    """A task's latest run."""

    task: str
    day: date
    """The day on which it was due."""
    succeeded: date
    """The last due day that succeeded. The next run also covers the days after it."""
    at: datetime
    run: str | None = None
    error: str | None = None

    @property
    def line(self) -> str:
        outcome = f"FAILED: {' '.join(self.error.split())}" if self.error else f"ok, run {self.run}"
        return f"{self.at:%Y-%m-%d %H:%M:%S%z}  {self.task}: {outcome}"


_LAST_RUNS: Final = TypeAdapter(dict[str, TaskRun])


@dataclass(frozen=True, repr=False)
class DueRuns(Report):
    """The tasks that were due at one time."""

    done: list[TaskRun] = field(default_factory=list)
    busy: bool = False
    """Another process is at work on the schedules, and will take what is due."""
    error: str | None = None
    """Why the schedules couldn't be read."""

    @property
    def ok(self) -> bool:
        return not self.error and not any(one.error for one in self.done)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "busy": self.busy, "error": self.error, "done": [one.model_dump() for one in self.done]}

    def _parts(self) -> list[str]:
        idle = "Another process is running the schedules, and will run what is due." if self.busy else "Nothing is due."
        return [one.line for one in self.done] or [self.error or idle]


def _through_papermill(project: ProjectFile, notebook: str, parameters: dict[str, object]) -> str:
    from bundlekit.runs.notebooks.running import run_notebook

    return run_notebook(project, notebook, parameters).name


@dataclass(frozen=True)
class Scheduler:
    project: ProjectFile
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    runner: Callable[[ProjectFile, str, dict[str, object]], str] = _through_papermill
    """Runs a notebook with parameters, and returns the run's name."""

    @classmethod
    def at(cls, project: ProjectFile, now: datetime | None) -> Self:
        """Return a scheduler whose clock stands still, if a time is given. One without a zone is the project's."""
        if now is None:
            return cls(project)
        moment = now if now.tzinfo else now.replace(tzinfo=project.context().zone)
        return cls(project, lambda: moment)

    def listing(self) -> pl.DataFrame:
        settings, now, last_runs = self.project.context().settings, self.clock(), self._last_runs()
        tasks, rows = tasks_of(settings), []
        for entry, schedule in enumerate(settings.schedules):
            own = [task for task in tasks if task.entry == entry]
            first, done = own[0], [last_runs[task.key] for task in own if task.key in last_runs]
            coming = first.moment(next(first.days_after(first.last_day(now))))
            outcome = ("failed" if any(one.error for one in done) else "ok") if done else None
            last = max((one.at.astimezone(UTC) for one in done), default=None)
            rows.append(
                (
                    described(schedule),
                    first.when,
                    coming,
                    any(_is_due(task, last_runs, now) for task in own),
                    last,
                    outcome,
                )
            )
        listing = pl.DataFrame(rows, schema=_LISTING, orient="row")
        return listing.with_columns(pl.col(pl.Datetime).dt.truncate("1s").dt.convert_time_zone(settings.timezone))

    def failed(self) -> list[tuple[Task, TaskRun]]:
        """Return the tasks whose latest run failed, each with that run."""
        tasks = tasks_of(self.project.context().settings)
        last_runs = self._last_runs() if tasks else {}
        return [(task, last_runs[task.key]) for task in tasks if task.key in last_runs and last_runs[task.key].error]

    def run_due(self) -> DueRuns:
        """Run all due tasks, including those that fall due meanwhile. A second process returns at once as `busy`."""
        folder = self.project.folder / RUNS
        try:
            folder.mkdir(exist_ok=True)
            with FileLock(folder / "schedules.lock", timeout=0):
                return DueRuns(list(iter(self._run_next, None)))
        except Timeout:
            return DueRuns(busy=True)
        except OSError as error:
            raise RunError(f"Can't write to {folder}: {error.strerror}. Check the disk's space and rights.") from None

    def keep_running(self, pause: Callable[[float], None] = time.sleep) -> Iterator[DueRuns]:
        """Check for due tasks without end. Yield the first check, and each later one that ran a task or failed anew."""
        if not tasks_of(self.project.context().settings):
            raise RunError("bundlekit.yml has no `schedules:`, so there is nothing to wait for. Add one first.")
        last: DueRuns | None = None
        while True:
            try:
                latest = self.run_due()
            except Cancelled:
                raise
            except BundlekitError as error:
                # Someone may be halfway through editing the project file.
                latest = DueRuns(error=error.in_words())
            if latest.done or not last or latest.error != last.error:
                yield latest
            last = latest
            pause(_PAUSE_SECONDS)

    def _run_next(self) -> TaskRun | None:
        context, last_runs = self.project.context(), self._last_runs()
        now = self.clock().astimezone(context.zone)
        task = next((task for task in tasks_of(context.settings) if _is_due(task, last_runs, now)), None)
        if task is None:
            return None
        day, before = task.last_day(now), last_runs.get(task.key)
        # If a task has never succeeded, later runs must cover the days from its first due day.
        succeeded = before.succeeded if before else day - timedelta(1)
        done = TaskRun(task=task.key, day=day, succeeded=succeeded, at=now)
        try:
            done.run, done.succeeded = self.runner(self.project, *task.parameters(day, succeeded, now.date())), day
        except Cancelled:
            raise
        except BundlekitError as error:
            done.error, done.run = error.in_words(), error.folder.name if error.folder else None
        # The run is recorded only now, so a task that was killed runs again. Every kind of task can safely repeat.
        folder = self.project.folder / RUNS
        write_atomically(folder / "schedules.json", _LAST_RUNS.dump_json(last_runs | {task.key: done}, indent=1))
        with (folder / "schedules.log").open("a", encoding="utf-8") as log:
            log.write(f"{done.line}\n")
        return done

    def _last_runs(self) -> dict[str, TaskRun]:
        path = self.project.folder / RUNS / "schedules.json"
        try:
            return _LAST_RUNS.validate_json(path.read_bytes()) if path.exists() else {}
        except (OSError, ValidationError):
            raise RunError(
                f"{path} can't be read. Remove it; each schedule then runs once, and goes on from there."
            ) from None


def _is_due(task: Task, last_runs: dict[str, TaskRun], now: datetime) -> bool:
    return task.key not in last_runs or last_runs[task.key].day < task.last_day(now)
