"""Stops a report whose rows would count on days that they aren't for, or that a filter can't tell apart."""

from collections.abc import Sequence
from itertools import product

from bundlekit.bundling import SourceRows
from bundlekit.context.context import Context
from bundlekit.errors import Remedy, ReportError
from bundlekit.files.file import File
from bundlekit.files.preparing import prepared
from bundlekit.reports.names import TIME_COLUMNS
from bundlekit.reports.query import ReportQuery
from bundlekit.reports.sources import RowOrigin, leaves_of, pieces_by_datastream
from bundlekit.reports.summing import RangeSums
from bundlekit.values.days import Range, span


def check_undated(context: Context, query: ReportQuery, asked: Range, sources: Sequence[SourceRows]) -> None:
    """A file without dates stands for all days of its range at once, so no report may take a part of them."""
    pieces, (start, end) = pieces_by_datastream(sources), asked
    periods = [name for name in TIME_COLUMNS if name in query.reads or (name == "day" and "date" in query.reads)]
    for name in leaves_of(context, query):
        rules, files = context.rules(name), [piece.file for piece in pieces.get(name, ())]
        # A file that starts before the range gives no piece.
        files = files if rules.has_date_key else [file for file in prepared(context, name).live if file.current]
        for file in files:
            first, last = file.range
            if file.dated or not (file.holds and first <= end and start <= last and query.takes(_fields(file))):
                continue
            cuts = [f"by {one}" for one in periods if query.calendar.last_day(first, one) < last]
            if cuts := [f"for {span(start, end)}"] * (first < start or end < last) + cuts:
                raise ReportError(
                    f"{file.label} is for {span(first, last)} and has no dates, so it can't be reported {cuts[0]}.",
                    Remedy("Export it by day, or map date and date_end to spread its rows"),
                    Remedy("Or report on its whole range, without a time column"),
                    about=name,
                    file=file.label,
                )


def check_filters(context: Context, query: ReportQuery, origins: Sequence[RowOrigin], sums: RangeSums) -> None:
    """Stop where a filter would apply to only a part of a figure, or to only some files of a datastream."""
    giving, pieces = sums.giving(origins), pieces_by_datastream(sums.sources)
    without_rows = (context.rules(name).targets for name in leaves_of(context, query) if name not in pieces)
    field_sets = [*(origin.fields for origin in sums.batches), *map(frozenset, without_rows)]
    for one, origin in product(query.filters, sums.batches):
        is_undecided = sums.log.undecided[one, origin] or ((one, origin) in sums.log.spared and origin in giving)
        if not (is_undecided and sums.log.cannot_apply(one, origin)):
            continue
        name, field = origin.datastream, min(one.fields - origin.fields)
        filtered = {field for other in sums.batches if one.fields <= other.fields for field in other.fields}
        own = query.measures & origin.fields
        has_other_side = any(field in fields and query.measures & fields - own for fields in field_sets)
        these, others = f"datastream = {name!r}", f"datastream <> {name!r}"
        if any(field in _fields(file) for file in pieces[name][0].resolution.chosen if file.stored.rows):
            cause = f"which only some files of {name} have, so it can't tell whether the rows of the others count"
            these, others = f"{field} IS NULL", f"{field} IS NOT NULL"
        elif shared := own & filtered:
            cause = f"which {name} lacks, so it would apply to only a part of the {min(shared)}"
        elif own and (one, origin) in sums.log.spared and not has_other_side:
            cause = f"which {name} lacks, so it would leave out none of its {min(own)}"
        else:
            continue
        raise ReportError(
            f"{one.formula.label} reads {field}, {cause}.",
            Remedy(f"To count those rows, add `OR {these}` to it"),
            Remedy(f"To leave them out, add the filter `{others}`"),
            datastream=name,
            field=field,
        )


def _fields(file: File) -> frozenset[str]:
    return frozenset(file.typed.conversion.columns.types)
