"""Proposes the fields that come from one column each, by its name and the kind of its values."""

import re
from collections.abc import Callable, Mapping
from typing import Final, NamedTuple

from bundlekit.periods.columns import end_column, is_pair, period_in
from bundlekit.periods.labels import period_named_by
from bundlekit.presets.fitting import quoted
from bundlekit.proposals.columns import FileSample, SampleColumn
from bundlekit.proposals.currencies import currency_columns, stated_currency
from bundlekit.reading.cells import kind_of
from bundlekit.settings.fields import MINOR_UNIT_FIELDS, FieldType

_KINDS: Final[dict[FieldType, tuple[str, ...]]] = {
    "integer": ("number",),
    "decimal": ("number",),
    "date": ("date", "timestamp"),
    "timestamp": ("timestamp",),
}
_PERIOD: Final = re.compile("week|month|quarter|year|start|end")
_SPREADSHEET_DAY: Final = re.compile(r"[3-5]\d{4}([.,]\d+)?")
_CLOCK: Final = re.compile(r"\d\d?:\d\d(:\d\d)?")


class Proposal(NamedTuple):
    source: str
    """A column or formula."""
    reason: str


def plain_fields(sample: FileSample, fields: Mapping[str, FieldType]) -> dict[str, Proposal]:
    """Propose all fields but those in minor units."""
    found = {
        field: _RULES[field](sample) if field in _RULES else _by_name(sample, field, _KINDS.get(kind, ()))
        for field, kind in fields.items()
        if field not in MINOR_UNIT_FIELDS
    }
    return {field: proposal for field, proposal in found.items() if proposal}


def source_of(column: SampleColumn) -> str:
    return f"={quoted(column.name)}" if column.name.startswith("=") else column.name


def _by_name(sample: FileSample, field: str, kinds: tuple[str, ...]) -> Proposal | None:
    column = sample.first(field, kinds)
    if column is None:
        return None
    return Proposal(source_of(column), f"Its name fits, and it holds {column.kind}s." if kinds else "Its name fits.")


def _only(sample: FileSample, kind: str) -> Proposal | None:
    dated = sample.of_kind(*_KINDS["date"])
    if len(dated) == 1 and dated[0].kind == kind and not _PERIOD.search(dated[0].plain):
        return Proposal(source_of(dated[0]), f"It is the only column that holds {kind}s.")
    return None


def first_day(sample: FileSample) -> dict[str, Proposal]:
    """Propose the day of transactions whose columns have no known name. Exports put the day of booking first."""
    dated = [each for each in sample.of_kind(*_KINDS["date"]) if not _PERIOD.search(each.plain)]
    if not (column := max(dated, key=lambda each: len(each.values), default=None)):
        return {}
    return {column.kind: Proposal(source_of(column), f"It is the first column that is filled with {column.kind}s.")}


def _date(sample: FileSample) -> Proposal | None:
    start, end = sample.first("date", _KINDS["date"]), sample.first("end date", _KINDS["date"])
    if start and end and "start" in start.plain and start.values != end.values:
        return _start_of_period(sample)
    return (
        _by_name(sample, "date", _KINDS["date"])
        or _only(sample, "date")
        or _by_some_values(sample)
        or _start_of_period(sample)
    )


def _start_of_period(sample: FileSample) -> Proposal | None:
    """Propose the column that gives each cost its period. A question then leads to spreading the rows."""
    columns = sample.of_kind("date", "text", "number") if sample.first("cost", ("number",)) else []
    for column in columns:
        is_dated = column.kind == "date"
        is_named = period_in(column.name) not in (None, "day", "year") and (
            is_dated or all(map(period_named_by, column.values[:20]))
        )
        if is_named or (is_dated and is_pair(column.name) and end_column(column.name, [one.name for one in columns])):
            return Proposal(source_of(column), "It says which period a row covers.")
    return None


def _by_some_values(sample: FileSample) -> Proposal | None:
    column = sample.first("date", ("number",))
    if column and all(map(_SPREADSHEET_DAY.fullmatch, column.values)):
        return Proposal(source_of(column), "Its name fits, and it holds a spreadsheet's days.")
    # The rows that have a word such as `Pending` instead must fail, and not count without a day.
    column = sample.first("date", ("text",))
    if column and any(kind_of(value) in _KINDS["date"] for value in column.values):
        return Proposal(source_of(column), "Its name fits, and some of its values are dates.")
    return None


def _timestamp(sample: FileSample) -> Proposal | None:
    day, time, zone = sample.first("date", ("date",)), sample.first("time"), sample.first("zone")
    if not (day and time and all(map(_CLOCK.match, time.values))):
        return _by_name(sample, "timestamp", _KINDS["timestamp"]) or _only(sample, "timestamp")
    moment = f"TIMESTAMP({quoted(day.name)}, {quoted(time.name)})"
    if zone:
        return Proposal(f"=CONVERT_TZ({moment}, {quoted(zone.name)}, 'UTC')", "Day, time and zone have a column each.")
    return Proposal(f"={moment}", "Day and time have a column each.")


def _cost(sample: FileSample) -> Proposal | None:
    column = sample.first("cost", ("number",))
    if column and column.is_named("debit") and sample.first("credit", ("number", "empty")):
        return None
    if column and column.plain.endswith("micros"):
        return Proposal(f"={quoted(column.name)} / 1000000", "Its name says that it counts millionths.")
    return _by_name(sample, "cost", ("number",))


def _currency(sample: FileSample) -> Proposal | None:
    """Propose the currency of a file without an amount."""
    cost = sample.first("cost", ("number",))
    if cost and (code := stated_currency(cost)):
        return Proposal(f"='{code}'", f"{cost.name!r} is in {code}.")
    columns = currency_columns(sample)
    if columns and (len(columns) == 1 or columns[0].is_named("currency")):
        return Proposal(source_of(columns[0]), "It holds currency codes.")
    return None


def _status(sample: FileSample) -> Proposal | None:
    column = sample.first("status")
    is_region = column and column.plain in ("state", "estado", "stato") and all(len(each) < 3 for each in column.values)
    return None if is_region else _by_name(sample, "status", ())


_RULES: Final[dict[str, Callable[[FileSample], Proposal | None]]] = {
    "date": _date,
    "timestamp": _timestamp,
    "currency": _currency,
    "cost": _cost,
    "status": _status,
}
