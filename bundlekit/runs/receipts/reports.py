"""Reports in receipts."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Final

import polars as pl

from bundlekit.context.context import Context
from bundlekit.merging.closed.later import sheet_as_closed
from bundlekit.merging.selection import Piece
from bundlekit.reports import ReportResult, make_report, pieces_behind
from bundlekit.reports.query import CURRENCY
from bundlekit.reports.summing import ORIGIN, summed
from bundlekit.reports.wording import is_change
from bundlekit.runs.receipts.computed import ComputedCall, ComputedKind, supplied_by
from bundlekit.runs.receipts.hashing import result_hash
from bundlekit.runs.receipts.models import Kind, Outcome, Step, Total
from bundlekit.settings.fields import FieldType
from bundlekit.settings.relations import ancestors
from bundlekit.values.frames import DAY, DECIMAL, DTYPES

_UNNAMED: Final = "without a name"


class ReportKind(ComputedKind[ReportResult]):
    type = ReportResult

    def call(self, result: ReportResult) -> ComputedCall:
        project, query, name = result.context.settings, result.query, result.name or _UNNAMED
        own = result.settings.model_dump(mode="json", exclude_defaults=True, exclude={"date_range", "columns"})
        rates = next((sums.rates.name for sums in result.ranges if sums.rates and sums.rates.source), None)
        spaces = [home, *ancestors(project, home)] if (home := result.settings.workspace) else []
        settings: dict[str, Any] = {
            "workspaces": {space: project.workspaces[space].model_dump(exclude_none=True) for space in spaces},
            "rates": rates,
            "week_start": project.week_start,
            "dimensions": query.rows.used,
            "metrics": {name: formula for name, formula in query.metrics.used.items() if name in project.metrics},
            "formats": {name: kind for name, kind in project.formats.items() if name in query.show},
            "reports": {name: own},
        }
        sheets = [call.lookup.datastream for call in query.lookups]
        datastreams = [*result.settings.datastreams, *sheets, *filter(None, [rates])]
        used = {section: value for section, value in settings.items() if value}
        return ComputedCall(name, result.start, result.end, datastreams, used)

    def step(self, kind: Kind, context: Context, result: ReportResult, keeping: Collection[int] = ()) -> Step:
        """A replay has no close to go by, so a sheet's files count in it as they did at the close."""
        sheets = (sheet_as_closed(context, call.lookup.datastream, result.end) for call in result.query.lookups)
        counted = {id: counts for _, files in filter(None, sheets) for id, counts in files.items()}
        step = super().step(kind, context, result, [*keeping, *(id for id in counted if counted[id])])
        for taken in step.inputs.datastreams.values():
            taken.files = [
                file.model_copy(update={"status": "Not processed"}) if counted.get(file.id) else file
                for file in taken.files
                if counted.get(file.id, True)
            ]
        return step

    def pieces(self, context: Context, result: ReportResult) -> Sequence[Piece]:
        return pieces_behind(context, result)

    def outcome(self, result: ReportResult) -> Outcome:
        """Changes are left out of the hash. They follow from the rest, and from files that give no rows."""
        table = result.to_polars()
        figures = table.columns[len(result.keys) :]
        table = table.drop(column for column in figures if is_change(result.query, column))
        columns = {column.name: _field_type(column.dtype) for column in table}
        return Outcome(
            hash=result_hash(table.lazy(), columns),
            rows=table.height,
            totals=list(_daily_totals(result)),
            supplied=supplied_by(piece for source in result.ranges[0].sources for piece in source.pieces),
            places=2,
        )

    def compute(self, context: Context, step: Step) -> ReportResult:
        return make_report(context, step.datastream, {}, step.start, step.end)

    def code(self, step: Step) -> list[str]:
        call = f'project.report({step.datastream!r}, start="{step.start}", end="{step.end}")'
        return [f"report = {call}\nreport", "report.rows()"]


def _field_type(dtype: pl.DataType) -> FieldType:
    return next(kind for kind, own in DTYPES.items() if own.base_type() == dtype.base_type())


def _daily_totals(result: ReportResult) -> Iterator[Total]:
    query, origins = result.query, result.figures.origins
    names = pl.lit(pl.Series([origin.datastream for origin in origins], dtype=pl.String)).gather(ORIGIN)
    currency = pl.lit(query.currency) if query.currency and query.money else pl.col(CURRENCY).fill_null("")
    keys = [DAY, "__datastream", CURRENCY]
    days = summed(query, result.ranges[0].days.with_columns(__datastream=names, currency=currency), keys)
    sums = {
        one.field: pl.col(one.column).cast(pl.Decimal(38, 0) if query.metrics.named(one.field).is_whole else DECIMAL)
        for one in query.sums
        if one.field
    }
    for day, name, code, *values in days.sort(keys).select(*keys, **sums).iter_rows():
        own = {measure: value for measure, value in zip(sums, values, strict=True) if value is not None}
        yield Total(day=day, datastream=name, currency=code, values=own)
