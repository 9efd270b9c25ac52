"""Stops a report that cuts a month whose whole figure, such as a budget or a fee, seems to stand on one day."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Final

from bundlekit.context.context import Context
from bundlekit.errors import Remedy, ReportError
from bundlekit.files.answered import own_period
from bundlekit.files.file import File
from bundlekit.files.file_set import FileSet
from bundlekit.files.preparing import prepared
from bundlekit.periods.columns import period_in
from bundlekit.reports.query import ReportQuery
from bundlekit.reports.sources import leaves_of
from bundlekit.settings.fields import BUILT_IN_FIELDS
from bundlekit.values.days import Range, month_end

_DAYS_BESIDE_A_FEE: Final = 7


def check_monthly(context: Context, query: ReportQuery, asked: Range) -> None:
    first, last = asked[0].replace(day=1), month_end(asked[1])
    if asked == (first, last) and query.reads.isdisjoint(("day", "date", "week")):
        return
    streams = [prepared(context, name) for name in leaves_of(context, query)]
    for files in streams:
        measures = set(context.rules(files.name).targets).intersection(query.names.measures)
        is_plan, shown = _is_plan(query, measures), measures & query.measures
        undecided = (file for file in files.live if _has_no_period(file) and (is_plan or not _names_days(file)))
        days = sorted({day for file in undecided for day in file.holds})
        near = [day for day in days if first <= day <= last]
        if not (shown and near) or _are_daily(files, days):
            continue
        if len(days) > 1:
            is_monthly = _recur_monthly(days) or (is_plan and _are_at_month_ends(days))
        elif is_plan:
            is_monthly = _are_at_month_ends(days) or asked[0] < asked[1] or _days_held(streams, days[0]) > 1
        else:
            # One day's export of ads looks the same, but has clicks or impressions.
            is_monthly = measures <= query.names.money and _days_held(streams, days[0]) >= _DAYS_BESIDE_A_FEE
        if is_monthly:
            raise ReportError(
                f"{files.name} has its {min(shown)} on a single day of a month, such as {near[0]}, "
                "and the report takes parts of months.",
                Remedy("If each row is for a month, spread it over the days", "period", "month"),
                Remedy("If it is for that day alone, say so", "period", "day"),
                datastream=files.name,
                field=min(shown),
            )


def _has_no_period(file: File) -> bool:
    """Transactions and rows with a timestamp can't be given one."""
    if not (file.current and file.dated) or own_period(file.answers):
        return False
    rules = file.current.conversion.rules
    is_transaction = "amount" in rules.fields or "transactionid" in rules.fields
    return not (rules.period or rules.spreads or is_transaction) and rules.fields.get(rules.date_field or "") == "date"


def _names_days(file: File) -> bool:
    """Tell whether a connector asked for its days, or its date column has a name such as `Day`."""
    return file.stored.origin == "request" or period_in(file.typed.conversion.date_column or "") == "day"


def _are_daily(files: FileSet, days: Sequence[date]) -> bool:
    is_answered = any(answer.kind == "daily" and not answer.file_ids for answer in files.answers)
    return is_answered or any(later - day == timedelta(1) for day, later in pairwise(days))


def _is_plan(query: ReportQuery, measures: set[str]) -> bool:
    """Tell whether measures are all the project's own, and the report takes one as money or sets it against another."""
    compared = (name for metric in query.show.values() if metric.compares for name in metric.measures)
    plans = {*compared, *query.measures.intersection(query.names.money)}
    return measures.isdisjoint(BUILT_IN_FIELDS) and not measures.isdisjoint(plans)


def _recur_monthly(days: Sequence[date]) -> bool:
    """A day may move for a weekend, and a month may be left out."""
    return 2 * sum(25 <= (later - day).days <= 35 for day, later in pairwise(days)) >= len(days) - 1


def _are_at_month_ends(days: Collection[date]) -> bool:
    return 2 * max(sum(day.day == 1 for day in days), sum(day == month_end(day) for day in days)) >= len(days)


def _days_held(streams: Sequence[FileSet], day: date) -> int:
    """Count the days of a day's month for which any of the datastreams has rows."""
    held = set[date]().union(*(file.holds for files in streams for file in files.live))
    return sum(day.replace(day=1) <= one <= month_end(day) for one in held)
