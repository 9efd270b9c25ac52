"""The settings that turn a datastream's text rows into typed rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from bundlekit.formulas.compiler import POSITIONAL
from bundlekit.settings.fields import DATE_END, FieldType
from bundlekit.settings.models import (
    DatastreamSettings,
    Iteration,
    Period,
    ProjectSettings,
    Source,
    choices,
    first_choices,
)

LEDGER_ACCOUNT: Final = "ledger_account"


def is_formula(source: str) -> bool:
    """Tell whether a mapping's value is a formula, and not a column's name."""
    return source.lstrip().startswith("=") or POSITIONAL.search(source) is not None


@dataclass(frozen=True)
class Rules:
    """All that decides how rows are mapped, apart from the file itself."""

    datastream: str
    mapping: Mapping[str, str]
    """Of a list, the first choice. Rules for one file's header have the choice that fits it."""
    lists: Mapping[str, tuple[str, ...]]
    """The lists in the mapping, in rules that are for no particular file."""
    filters: tuple[str, ...]
    iterations: tuple[Iteration, ...]
    skip: Mapping[str, Literal["empty"] | tuple[str, ...]]
    fields: Mapping[str, FieldType]
    date_key: str | None
    zone: str
    project_zone: str
    period: Period | None = None
    of_bundle: bool = False
    legacy: bool = False
    """Whether the files are ones that release 0.1.0 had used, whose rows must stay as they were."""

    @staticmethod
    def of(name: str, stream: DatastreamSettings, project: ProjectSettings, *, legacy: bool = False) -> "Rules":
        types = project.field_types
        # In release 0.1.0, date_end could only be a field of the project's own, which spread nothing.
        is_unspread = legacy and DATE_END in project.fields
        return Rules(
            datastream=name,
            mapping=first_choices(stream.mapping),
            lists={field: source for field, source in stream.mapping.items() if not isinstance(source, str)},
            filters=stream.filters,
            iterations=stream.iterations,
            skip=dict(stream.skip),
            fields={field: types[field] for field in _targets(stream.mapping, stream.iterations) if field in types},
            date_key=stream.date_key,
            zone=stream.timezone or project.timezone,
            project_zone=project.timezone,
            period=stream.period or ("day" if is_unspread else None),
            of_bundle=stream.bundle is not None,
            legacy=legacy,
        )

    def stored_form(self) -> dict[str, object]:
        """Return what a fingerprint covers. What is empty is left out, so that a new setting changes no old one."""
        form = {
            "mapping": {**self.mapping, **self.lists},
            "own_measures": [at for at, one in enumerate(self.iterations) if one.own_measures],
            "filters": self.filters,
            "iterations": [[one.when, one.for_each, one.ledger_account, one.mapping] for one in self.iterations],
            "skip": dict(self.skip),
            "fields": dict(self.fields),
            "date_key": self.date_key,
            "zone": self.zone,
            "project_zone": self.project_zone,
            "period": self.period,
            "legacy": self.legacy,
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
    def spreads(self) -> bool:
        """Whether rows are spread over the days of their periods."""
        has_periods = self.period != "day" and (self.period is not None or DATE_END in self.fields)
        return has_periods and self.fields.get(self.date_field or "") == "date" and "transactionid" not in self.fields

    @property
    def has_date_key(self) -> bool:
        """Whether the rules name a date key or map one. Without a mapping, a file's own Date column may still serve."""
        return bool(self.date_key or self.date_field)

    @property
    def positions(self) -> frozenset[int]:
        """The columns that formulas name by number, counted from 0."""
        sources: list[Source] = [*self.mapping.values(), *self.lists.values(), *self.filters]
        for iteration in self.iterations:
            sources += [iteration.when or "", iteration.for_each or "", *iteration.mapping.values()]
        texts = (text for source in sources for text in choices(source))
        return frozenset(int(number) - 1 for text in texts for number in POSITIONAL.findall(text))


def _targets(mapping: Mapping[str, Source], iterations: tuple[Iteration, ...]) -> list[str]:
    fields = [*mapping, *(field for iteration in iterations for field in iteration.mapping)]
    if fields and any(iteration.ledger_account is not None for iteration in iterations):
        fields.append(LEDGER_ACCOUNT)
    return list(dict.fromkeys(fields))
