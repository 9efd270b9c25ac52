"""Chooses the stored rows that a report takes, and raises what can be told wrong without reading them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bundlekit.bundling import SourceRows, source_rows
from bundlekit.context.context import Context
from bundlekit.errors import Remedy, ReportError, closest
from bundlekit.merging.selection import Piece
from bundlekit.output.display import listed
from bundlekit.reports import checks
from bundlekit.reports.lookups import sheet_pieces
from bundlekit.reports.monthly import check_monthly
from bundlekit.reports.names import Names
from bundlekit.reports.query import ReportQuery
from bundlekit.reports.ranges import EarlierRange
from bundlekit.reports.row_formulas import Lookup
from bundlekit.reports.validation import check_reached_once, check_sheets, check_workspace, check_workspaces
from bundlekit.settings.relations import leaves
from bundlekit.settings.reports import ReportSettings
from bundlekit.values.days import Range


@dataclass(frozen=True, eq=False)
class ReportInputs:
    query: ReportQuery
    earlier: EarlierRange | None
    sources: list[tuple[Range, list[SourceRows]]]
    """For its own range, and for the earlier one."""
    sheets: dict[Lookup, list[Piece]]

    @staticmethod
    def of(context: Context, settings: ReportSettings, asked: Range) -> "ReportInputs":
        """Call it inside `Store.writing()`."""
        project = context.settings
        check_workspace(project, settings)
        check_reached_once(project, settings.datastreams)
        own = _sources(context, settings, asked)
        query = ReportQuery(project, settings if settings.show else _showing_all(context, settings, own))
        check_sheets(project, query.lookups)
        check_workspaces(project, settings, {call.lookup.datastream for call in query.lookups})
        _check_fields(context, query, own)
        earlier = EarlierRange.of(asked, settings.compare, by_week="week" in query.by) if settings.compare else None
        sources = [(asked, own), *([(earlier.range, _sources(context, settings, earlier.range))] if earlier else [])]
        for days, rows in sources:
            checks.check_undated(context, query, days, rows)
            check_monthly(context, query, days)
        lookups = dict.fromkeys(call.lookup for call in query.lookups)
        sheets = {lookup: sheet_pieces(context, lookup, asked[1]) for lookup in lookups}
        return ReportInputs(query, earlier, sources, sheets)

    @property
    def pieces(self) -> list[Piece]:
        taken = [source.pieces for _, sources in self.sources for source in sources]
        return [piece for pieces in (*taken, *self.sheets.values()) for piece in pieces]


def _sources(context: Context, settings: ReportSettings, asked: Range) -> list[SourceRows]:
    for name in settings.datastreams:
        # A report goes by the days of the rows, whenever their files came.
        if (bundle := context.written(name).bundle) and bundle.match == "created_date":
            context = context.with_stream(name, bundle=bundle.model_copy(update={"match": "scheduled_date"}))
    sources = [source_rows(context, name, asked) for name in settings.datastreams]
    for source in sources:
        if not source.columns.mapped:
            cause = f"{source.name} passes on its members' columns as they are, and a report needs fields."
            raise ReportError(cause, Remedy("Let it map them", "bundle.apply_mapping", True), datastream=source.name)
    return sources


def _showing_all(context: Context, settings: ReportSettings, sources: Sequence[SourceRows]) -> ReportSettings:
    fields = {name for source in sources for name in (*source.columns.types, *context.rules(source.name).targets)}
    held = {name for source in sources for name in source.columns.types}
    measures = Names(context.settings).measures
    if not (show := [name for name in measures if name in held] or [name for name in measures if name in fields]):
        raise ReportError(
            f"There is nothing to sum in {listed(settings.datastreams)}.",
            Remedy("Collect files and map a measure such as cost, or show a metric such as SUM(1)"),
        )
    return settings.model_copy(update={"show": tuple(show)})


def _check_fields(context: Context, query: ReportQuery, sources: Sequence[SourceRows]) -> None:
    """Stop at a field that no datastream has. Until all have files, only filters are checked, by the mappings."""
    fields = {name for source in sources for name in source.columns.types} | {"date"}
    users = [(f"the filter `{one.text}`", one.formula) for one in query.filters]
    if empty := [one.name for one in sources if one.columns.types.keys().isdisjoint(query.names.fields)]:
        names = (leaf for name in empty for leaf in (name, *leaves(context.settings, name)))
        fields.update(*(context.rules(name).targets for name in names))
    else:
        sums = ((name, one.formula) for name, metric in query.show.items() for one in metric.sums)
        users = [*query.by.items(), *sums, *users]
    for user, formula in users:
        if lacking := sorted(formula.reads.intersection(query.names.fields) - fields):
            field, kinds = lacking[0], query.names.fields
            need = "" if user == field else f", which {user} needs"
            hint = closest(field, sorted(name for name in fields if kinds.get(name) == kinds[field]))
            raise ReportError(
                f"There is no {field} in {listed(query.settings.datastreams)}{need}.{hint}",
                Remedy(f"Map it there, add a datastream that has it, or leave {user} out"),
                field=field,
            )
