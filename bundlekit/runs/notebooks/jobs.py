"""What the three parametrized notebooks do. A job checks its parameters when it is made, before anything changes."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, Final, Self

import polars as pl

from bundlekit.bundling import FetchResult
from bundlekit.collecting import Collected, collect_with_connector
from bundlekit.context.context import Context, listed
from bundlekit.context.hooks import recorded
from bundlekit.datastream import Datastream
from bundlekit.errors import UsageError
from bundlekit.files.file_set import FileSet
from bundlekit.output.display import Report
from bundlekit.project import Project
from bundlekit.runs.notebooks.parameters import check_injected, day_of, typed
from bundlekit.settings.document import FILE_NAME
from bundlekit.settings.models import BundleSettings, DatastreamSettings
from bundlekit.tables.changes import Changes
from bundlekit.values.days import Range, as_range, relative_range

_EXPORTS: Final = (".csv", ".parquet", ".xlsx")


class Job(Report):
    """`parameters` holds the values in force, as plain data: defaults filled in and relative dates resolved."""

    notebook: ClassVar[str]
    names: ClassVar[tuple[str, ...]]
    """The parameters other than `project`. The first names the datastream."""
    fitting: ClassVar[str]
    """The datastreams that the job can take, for messages."""
    in_demo: ClassVar[str]

    def __init__(self, project: Project, given: Mapping[str, Any]) -> None:
        self.project, self._given, self._is_demo = project, given, False
        self._today = project.context().today()
        self.datastream = self._choose(project.context())
        self.parameters: dict[str, Any] = {self.names[0]: self.datastream.name}

    @classmethod
    def from_notebook(cls, variables: Mapping[str, Any]) -> Self:
        """Make the job from a notebook's `globals()`.

        Without `project`, it works on the project in the current folder if another parameter is given, and else on
        demo data in a temporary folder.
        """
        from bundlekit import demo

        check_injected(cls.notebook, list(variables.get("In", ()))[:-1])
        given = {name: variables[name] for name in cls.names if variables.get(name) is not None}
        if variables.get("project") is not None or (given and Path(FILE_NAME).exists()):
            return cls(Project(str(variables.get("project") or ".")), given)
        job = cls(demo.create(collected=cls is not CollectJob), {cls.names[0]: cls.in_demo} | given)
        job._is_demo = True
        return job

    def run(self) -> Report:
        raise NotImplementedError

    @staticmethod
    def _fits(settings: DatastreamSettings) -> bool:
        return True

    def _choose(self, context: Context) -> Datastream:
        name = self._value(self.names[0], "str")
        candidates = [name for name, settings in context.settings.datastreams.items() if self._fits(settings)]
        choice = f"The project has {listed(candidates)}." if candidates else "The project has none."
        if name is None and len(candidates) != 1:
            raise UsageError(f"Give the parameter {self.names[0]}: the name of {self.fitting}. {choice}")
        if name is not None and not self._fits(context.written(name)):
            raise UsageError(f"{name} is not {self.fitting}. {choice}", datastream=name)
        return self.project[candidates[0] if name is None else name]

    def _value(self, name: str, kind: str | None) -> Any:
        return typed(name, self._given.get(name), kind, self._today)

    def _range(self) -> tuple[date | None, date | None]:
        start, end, relative = self._given.get("start"), self._given.get("end"), self._value("date_range", "str")
        if relative is not None:
            if start is not None or end is not None:
                raise UsageError("Give either date_range, or start and end, but not both.")
            return relative_range(relative, self._today)
        first = None if start is None else day_of(start, "start", self._today)
        last = None if end is None else day_of(end, "end", self._today)
        return as_range(first, last) if first and last else (first, last)

    def _parts(self) -> Iterator[str | pl.DataFrame]:
        if self._is_demo:
            yield "This is demo data in a temporary folder. The parameter `project` chooses your own."
        values = [", ".join(value) if isinstance(value, list) else str(value) for value in self.parameters.values()]
        yield pl.DataFrame({"parameter": list(self.parameters), "value": values})


class BundleJob(Job):
    notebook, fitting, in_demo = "bundle", "a bundle", "all_ads"
    names = ("bundle", "start", "end", "date_range", *BundleSettings.model_fields, "output")

    def __init__(self, project: Project, given: Mapping[str, Any]) -> None:
        super().__init__(project, given)
        kinds = {"match": "str", "pattern": "str", "apply_mapping": "bool", "concatenate": "bool"}
        chosen = {"datastreams": self._members()} | {name: self._value(name, kind) for name, kind in kinds.items()}
        self._settings = {name: value for name, value in chosen.items() if value is not None}
        path = ("datastreams", self.datastream.name, "bundle")
        context = project.context([((*path, name), value) for name, value in self._settings.items()])
        bundle = context.written(self.datastream.name).bundle
        assert bundle
        self.start, self.end = self._whole_range(context, bundle)
        self.output = self._output()
        self.parameters |= {"start": str(self.start), "end": str(self.end), **bundle.model_dump(mode="json")}
        self.parameters |= {"output": str(self.output)} if self.output else {}

    def run(self) -> FetchResult:
        """Fetch the bundle, and export it if `output` is given."""
        result = self.datastream.fetch(self.start, self.end, **self._settings)
        if self.output:
            result.export(self.output)
        return result

    @staticmethod
    def _fits(settings: DatastreamSettings) -> bool:
        return settings.bundle is not None

    def _members(self) -> list[str] | None:
        value = self._value("datastreams", None)
        if value is None:
            return None
        # A datastream's own name may hold a comma.
        names = [value] if str(value) in self.project else typed("datastreams", value, "list", self._today)
        return [str(name) for name in names]

    def _whole_range(self, context: Context, bundle: BundleSettings) -> Range:
        """An end that is left out is the members' first or last day."""
        start, end = self._range()
        if start and end:
            return start, end
        files = [file for member in bundle.datastreams for file in FileSet(context, member).live]
        by_creation = bundle.match == "created_date"
        days = [day for file in files for day in ([file.created_date] if by_creation else file.range)]
        if not days:
            raise UsageError(f"The members of {self.datastream.name} have no files yet. Collect some first.")
        return as_range(start or min(*days, end or date.max), end or max(*days, start or date.min))

    def _output(self) -> Path | None:
        if (text := self._value("output", "str")) is None:
            return None
        path = Path(text).expanduser().absolute()
        if path.suffix.lower() not in _EXPORTS:
            raise UsageError(f"The parameter output is {text!r}, but must end in one of {', '.join(_EXPORTS)}.")
        if not path.parent.is_dir():
            raise UsageError(f"The parameter output is {text!r}, but there is no folder {path.parent}.")
        return path


class ProcessJob(Job):
    notebook, fitting, in_demo = "process", "a datastream", "paypal"
    names = ("datastream", "dry_run")

    def __init__(self, project: Project, given: Mapping[str, Any]) -> None:
        super().__init__(project, given)
        self.parameters["dry_run"] = bool(self._value("dry_run", "bool"))

    def run(self) -> Changes:
        return self.datastream.process(dry_run=self.parameters["dry_run"])


class CollectJob(Job):
    notebook, fitting, in_demo = "collect", "a datastream with a connector", "paypal"
    names = ("datastream", "start", "end", "date_range", "today")

    def __init__(self, project: Project, given: Mapping[str, Any]) -> None:
        super().__init__(project, given)
        today = self._value("today", "date")
        self._today = date.fromisoformat(today) if today else self._today
        self.start, self.end = self._range()
        days = {"start": self.start, "end": self.end, "today": today}
        self.parameters |= {name: str(day) for name, day in days.items() if day}

    def run(self) -> Collected:
        context, name = self.project.context(), self.datastream.name
        return recorded(context, name, collect_with_connector(context, name, (self.start, self.end), None, self._today))

    @staticmethod
    def _fits(settings: DatastreamSettings) -> bool:
        return settings.connector is not None


JOBS: Final[dict[str, type[Job]]] = {job.notebook: job for job in (BundleJob, ProcessJob, CollectJob)}
