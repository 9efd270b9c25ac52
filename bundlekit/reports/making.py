"""Makes a report: reads its datastreams, sums them, and checks that the sums mean what they say."""

from collections.abc import Mapping
from typing import Any

from bundlekit.bundling import source_rows
from bundlekit.context.context import Context
from bundlekit.errors import UsageError
from bundlekit.merging.selection import Piece
from bundlekit.reports import checks, repeats
from bundlekit.reports.arguments import report_range, report_settings
from bundlekit.reports.comparing import RangeComparison
from bundlekit.reports.figures import ReportFigures
from bundlekit.reports.gaps import find_gaps
from bundlekit.reports.inputs import ReportInputs
from bundlekit.reports.lookups import closed_sheet_notes, read_sheet
from bundlekit.reports.notes import notes_on
from bundlekit.reports.result import ReportResult
from bundlekit.reports.sources import RowOrigin
from bundlekit.reports.summing import sum_range
from bundlekit.values.days import DayLike


def make_report(
    context: Context,
    name: str | None,
    overrides: Mapping[str, Any],
    start: DayLike | None = None,
    end: DayLike | None = None,
) -> ReportResult:
    settings = report_settings(context, name, overrides)
    if overrides.get("date_range") and not (start is None and end is None):
        raise UsageError("Give either `date_range`, or `start` and `end`.")
    with context.store.writing():
        asked = report_range(context, settings, start, end)
        inputs = ReportInputs.of(context, settings, asked)
        query, origins = inputs.query, list[RowOrigin]()
        query.rows.sheets |= {lookup: read_sheet(lookup, pieces) for lookup, pieces in inputs.sheets.items()}
        ranges = [
            sum_range(context, query, sources, days, origins, inputs.earlier if at else None)
            for at, (days, sources) in enumerate(inputs.sources)
        ]
        for sums in ranges:
            checks.check_filters(context, query, origins, sums)
            repeats.check_repeated(context, query, origins, sums)
        gaps = [find_gaps(context, query, sums) for sums in ranges]
    figures = ReportFigures.of(query, origins, ranges)
    comparison = RangeComparison(figures, asked, inputs.earlier, gaps[1]) if inputs.earlier else None
    notes = [
        *notes_on(figures, ranges, gaps[0], comparison),
        *closed_sheet_notes(context, inputs.sheets, asked[1]),
        *sorted({*repeats.claimed_twice(context, query, ranges[0])}),
    ]
    result = ReportResult(name, *asked, notes, context, figures, ranges, gaps[0], comparison)
    # A figure that can't be worked out stops the call, and not a later look at its result.
    result.to_polars()
    return result


def pieces_behind(context: Context, report: ReportResult) -> list[Piece]:
    """Choose the stored rows for a report again, with those of its rates and lookups."""
    pieces = ReportInputs.of(context, report.settings, (report.start, report.end)).pieces
    for rates in (sums.rates for sums in report.ranges):
        if rates and rates.source:
            pieces += source_rows(context, rates.source.name, rates.days).pieces
    return pieces
