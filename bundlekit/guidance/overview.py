"""A project at a glance: its workspaces, the fields of its datastreams, and the bundle that suggests itself."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Final

import polars as pl

from bundlekit.bundling import FetchResult, fetch_details
from bundlekit.context.context import Context
from bundlekit.datastream import Datastream
from bundlekit.files.file_set import shape_of
from bundlekit.files.preview import FileDetails
from bundlekit.maintenance.validation import lacks_date_key
from bundlekit.output.totals import currencies_of, measures_of, totals_of
from bundlekit.project import Project
from bundlekit.reading import Shape
from bundlekit.runs.history import RUNS
from bundlekit.settings.models import DatastreamSettings, ProjectSettings
from bundlekit.settings.relations import why_no_member
from bundlekit.store import Store
from bundlekit.tables.updating import entries_of
from bundlekit.values.frames import ROW

_LEADING_MEASURES: Final = ("cost", "amount")
_MONEY: Final = (*_LEADING_MEASURES, "conversion_value", "vatamount")


def revision(project: Project) -> tuple[object, ...]:
    """Return a value that changes whenever the settings or the stored data do, at the cost of a few file stamps."""

    def stamp(path: Path) -> object:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    folder = project.folder
    return settings_bytes(project), *map(stamp, (Store(folder).catalog_path, folder / RUNS))


def settings_bytes(project: Project) -> bytes | None:
    try:
        return project.file.read_bytes()
    except OSError:
        return None


def workspace_tree(settings: ProjectSettings, parent: str | None = None, depth: int = 0) -> Iterator[tuple[str, int]]:
    """Yield each workspace with its depth, parents before their children."""
    for name, workspace in settings.workspaces.items():
        if workspace.parent == parent:
            yield name, depth
            yield from workspace_tree(settings, name, depth + 1)


def free_name(wanted: str, taken: Collection[str]) -> str:
    return next(name for number in count(1) if (name := f"{wanted}_{number}" if number > 1 else wanted) not in taken)


def slug(text: str) -> str:
    """Reduce free text to letters, digits and underscores."""
    return re.sub(r"\W+", "_", text).strip("_")[:50]


def file_labels(context: Context, name: str) -> dict[int, str]:
    """Return the files that aren't deleted, by id."""
    return {file.id: file.label for file in entries_of(context, name) if file.status != "Deleted"}


def raw_rows(stream: Datastream, file: int) -> pl.LazyFrame:
    """Return all rows of a file."""
    return stream.details(file).scan()


def sample_values(file: FileDetails) -> list[list[str]]:
    """Return a few different values of each column, from details that were asked for with a limit."""
    top = file.text.drop(ROW).collect()
    return [column.drop_nulls().str.head(100).unique(maintain_order=True).head(3).to_list() for column in top]


def last_shape(context: Context, name: str) -> Shape | None:
    catalog = context.store.catalog
    files = [file for file in catalog.files(name) if file.status != "Deleted" and file.rows]
    if not (files and (reading := files[-1].reading) and (state := catalog.state(name))):
        return None
    return shape_of(catalog.derived(state.id, "shape")[reading.shape])


def mapped_fields(context: Context, name: str) -> dict[str, str]:
    """Return the fields that a datastream fills for its last file, each with its column or formula."""
    rules = context.rules(name, last_shape(context, name))
    bundle = context.written(name).bundle
    if bundle and bundle.apply_mapping and not rules.mapped:
        return {field: "its members" for member in bundle.datastreams for field in mapped_fields(context, member)}
    return {field: rules.mapping.get(field, "iterations") for field in rules.targets}


def field_matrix(context: Context, names: Sequence[str]) -> dict[str, dict[str, str | None]]:
    """Return for each field that any of the datastreams fills what each fills it from. None is a gap."""
    fields = {name: mapped_fields(context, name) for name in names}
    return {
        field: {name: fields[name].get(field) for name in names}
        for field in context.settings.field_types
        if any(field in own for own in fields.values())
    }


def key_choices(context: Context, name: str) -> list[str]:
    """Return the columns of a datastream's table that keys and skip rules may name."""
    if context.written(name).bundle and file_labels(context, name) and not context.rules(name).mapped:
        return fetch_details(context, name, None, 1).columns
    shape = last_shape(context, name)
    return list(mapped_fields(context, name) or (shape.columns if shape else ()))


def has_date_key(context: Context, name: str) -> bool:
    """Without a mapping and without a file it can't be told, which counts as yes."""
    shape = last_shape(context, name)
    rules = context.rules(name, shape)
    if rules.mapped or shape is None:
        return not lacks_date_key(rules)
    return shape.find(rules.date_key or "Date") is not None


def likely_members(context: Context) -> list[str]:
    """Return the largest group of mapped datastreams that belong together: one workspace, and ads or payments."""
    groups: dict[tuple[str | None, bool], list[str]] = {}
    for name, stream in context.settings.datastreams.items():
        rules = context.rules(name)
        if rules.mapped and not stream.bundle:
            groups.setdefault((stream.workspace, "amount" in rules.targets), []).append(name)
    members = max(groups.values(), key=len, default=[])
    if not members:
        return []
    new = free_name("bundle", context.settings.datastreams)
    home = DatastreamSettings(workspace=context.written(members[0]).workspace)
    settings = context.settings.model_copy(update={"datastreams": context.settings.datastreams | {new: home}})
    return [name for name in members if not why_no_member(settings, new, name)]


def measures(result: FetchResult) -> list[str]:
    """Return what a fetch can be summed and charted by, money first."""
    columns = result.columns
    return sorted(measures_of(columns), key=lambda name: name not in _LEADING_MEASURES)


def grand_totals(result: FetchResult) -> list[tuple[str, object, str]]:
    """Return each measure's sum with its currency. With several currencies, only the first measure's, for each."""
    columns = result.columns
    totals, names = totals_of(result.scan(), columns), measures(result)
    currencies = [pl.col(name) for name in currencies_of(columns) if name in totals]
    unit = pl.concat_str(currencies, separator=" ", ignore_nulls=True) if currencies else pl.lit("")
    if totals.height > 1:
        sums = [(name, *row) for name in names[:1] for row in totals.select(value=pl.col(name), unit=unit).iter_rows()]
        return [(name, value, currency or "no currency") for name, value, currency in sums if value is not None]
    currency = totals.select(unit).item() if totals.height else ""
    return [(name, value, currency if name in _MONEY else "") for name in names for value in totals[name].drop_nulls()]
