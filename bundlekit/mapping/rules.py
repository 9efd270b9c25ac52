"""The settings that turn a datastream's text rows into typed rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from bundlekit.formulas.compiler import POSITIONAL
from bundlekit.settings.fields import FieldType
from bundlekit.settings.models import DatastreamSettings, Iteration, ProjectSettings

LEDGER_ACCOUNT: Final = "ledger_account"


def is_formula(source: str) -> bool:
    """Tell whether a mapping's value is a formula, and not a column's name."""
    return source.lstrip().startswith("=") or POSITIONAL.search(source) is not None


@dataclass(frozen=True)
class Rules:
    """All that decides how rows are mapped, apart from the file itself."""

    datastream: str
    mapping: Mapping[str, str]
    filters: tuple[str, ...]
    iterations: tuple[Iteration, ...]
    skip: Mapping[str, Literal["empty"] | tuple[str, ...]]
    fields: Mapping[str, FieldType]
    date_key: str | None
    zone: str
    project_zone: str

    @staticmethod
    def of(name: str, stream: DatastreamSettings, project: ProjectSettings) -> "Rules":
        types = project.field_types
        return Rules(
            datastream=name,
            mapping=dict(stream.mapping),
            filters=stream.filters,
            iterations=stream.iterations,
            skip=dict(stream.skip),
            fields={field: types[field] for field in _targets(stream.mapping, stream.iterations) if field in types},
            date_key=stream.date_key,
            zone=stream.timezone or project.timezone,
            project_zone=project.timezone,
        )

    def stored_form(self) -> dict[str, object]:
        """Return what a fingerprint covers. What is empty is left out, so that a new setting changes no old one."""
        form = {
            "mapping": dict(self.mapping),
            "filters": self.filters,
            "iterations": [[one.when, one.for_each, one.ledger_account, one.mapping] for one in self.iterations],
            "skip": dict(self.skip),
            "fields": dict(self.fields),
            "date_key": self.date_key,
            "zone": self.zone,
            "project_zone": self.project_zone,
        }
        return {name: value for name, value in form.items() if value}

    @property
    def mapped(self) -> bool:
        return bool(self.mapping) or any(iteration.mapping for iteration in self.iterations)

    @property
    def targets(self) -> list[str]:
        """The fields that are filled, in order."""
        return _targets(self.mapping, self.iterations)

    @property
    def date_field(self) -> str | None:
        """The mapped field that gives the day."""
        candidates = [self.date_key] if self.date_key else ["date", "timestamp"]
        return next((field for field in candidates if field in self.targets), None)

    @property
    def has_date_key(self) -> bool:
        """Whether the rules name a date key or map one. Without a mapping, a file's own Date column may still serve."""
        return bool(self.date_key or self.date_field)

    @property
    def positions(self) -> frozenset[int]:
        """The columns that formulas name by number, counted from 0."""
        sources = [*self.mapping.values(), *self.filters]
        for iteration in self.iterations:
            sources += [iteration.when or "", iteration.for_each or "", *iteration.mapping.values()]
        return frozenset(int(number) - 1 for source in sources for number in POSITIONAL.findall(source))


def _targets(mapping: Mapping[str, str], iterations: tuple[Iteration, ...]) -> list[str]:
    fields = [*mapping, *(field for iteration in iterations for field in iteration.mapping)]
    if fields and any(iteration.ledger_account is not None for iteration in iterations):
        fields.append(LEDGER_ACCOUNT)
    return list(dict.fromkeys(fields))
