"""Reads the rows of a reconciliation's two sides into one frame."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from zlib import crc32

import polars as pl

from bundlekit.bundling import SourceRows, held_range, source_rows
from bundlekit.context.context import Context
from bundlekit.errors import ReconciliationError, Remedy
from bundlekit.merging.selection import Piece, held_back_notes
from bundlekit.output.display import listed
from bundlekit.reconciling.columns import CURRENCY_CODE, ITEM, MATCHING_DAY, ORIGIN, RIGHT, SIDES, SideName
from bundlekit.reconciling.doubts.ids import TEXTS
from bundlekit.reconciling.plan import ReconciliationPlan
from bundlekit.settings.fields import FieldType
from bundlekit.values.days import Range
from bundlekit.values.frames import DAY, DTYPES, FILE, PART, ROW
from bundlekit.values.sums import sum_too_large


@dataclass(frozen=True, eq=False)
class SideSources:
    """Where the rows of both sides lie."""

    plan: ReconciliationPlan
    days: Range
    sides: Mapping[SideName, Sequence[SourceRows]]
    with_earlier_days: Mapping[SideName, Sequence[SourceRows]]
    """The same with the days before `start`, on which the parts of a payout may lie."""
    texts: Mapping[str, set[str]]
    """The text fields of each datastream."""

    @staticmethod
    def of(context: Context, plan: ReconciliationPlan, end: date | None) -> "SideSources":
        """Take all days up to `end`. Without one, that is today, or the last row if that is later."""
        names = dict.fromkeys(name for side in SIDES for name in plan.side(side).datastreams)
        with context.store.writing():
            held = [day for name in names for day in held_range(context, name) or ()]
            last = end or max([context.today(), *held])
            first = plan.settings.start or min([last, *held])
            if first > last:
                cause = f"{plan.name} starts on {first}, after the end on {last}."
                raise ReconciliationError(cause, Remedy("Give a later end"))
            found = {name: source_rows(context, name, (first, last)) for name in names}
            earliest = min([first, *held])
            whole = (
                {name: source_rows(context, name, (earliest, last)) for name in names} if earliest < first else found
            )
        sides, with_earlier_days = (
            {side: [rows[name] for name in plan.side(side).datastreams] for side in SIDES} for rows in (found, whole)
        )
        texts = {name: _texts(context, source, last) for name, source in found.items()}
        return SideSources(plan, (first, last), sides, with_earlier_days, texts)

    @property
    def clues(self) -> list[str]:
        """The fields that may speak against a match by amount: the texts that both sides have, and those with ids."""
        left, right = ({text for one in self.sides[side] for text in self.texts[one.name]} for side in SIDES)
        return sorted((left & right) | (left | right).intersection(TEXTS))

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for sources in self.sides.values() for source in sources for piece in source.pieces]

    @cached_property
    def labels(self) -> dict[int, str]:
        return {piece.file.id: piece.file.label for piece in self.pieces}

    @cached_property
    def datastreams(self) -> dict[int, str]:
        """By file id, the datastream that has the file. Of a bundle, that is the member."""
        return {piece.file.id: piece.resolution.files.name for piece in self.pieces}

    @cached_property
    def numbers(self) -> dict[int, int]:
        """By file id, the number of its datastream, which stays when that is renamed."""
        return {piece.file.id: state.id for piece in self.pieces if (state := piece.resolution.files.state)}

    def filled(self, side: SideName) -> set[str] | None:
        """Return the fields that a side's datastreams map, or None if they have no rows to tell by."""
        sources = [source for source in self.sides[side] if source.pieces]
        return {name for source in sources for name in source.columns.types} if sources else None


def read_sides(sources: SideSources, more: Collection[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows that pass the filters, with their signs turned, and what is worth knowing about them."""
    plan, frames, notes = sources.plan, [], [*held_back_notes(sources.pieces), *_unfilled_keys(sources)]
    _check_fields(sources)
    for side in SIDES:
        settings, fields = plan.side(side), list(dict.fromkeys([*plan.fields(side), *more]))
        filters = [plan.filter(text) for text in settings.filters]
        needed = {name: plan.types[name] for name in [*fields, *(name for one in filters for name in one.fields)]}
        for source in sources.sides[side]:
            accounts = _account_fields(sources, source)
            rows = read_fields(source, needed | accounts)
            before = rows.height
            for condition in filters:
                passing = condition.on(_unreversed(rows, source), sources.labels)
                rows = rows if passing.all() else rows.filter(passing)
            if before and not rows.height:
                notes.append(f"No row of {source.name} passes the filters of the {side} side.")
            signed = pl.col("amount") if settings.sign > 0 else -pl.col("amount")
            frames.append(
                rows.select(*fields, FILE, ROW, PART, DAY, _origin(sources, source, accounts)).with_columns(
                    signed, pl.lit(side == "right").alias(RIGHT)
                )
            )
    rows = pl.concat(_with_coded_currencies(frames), how="diagonal").with_row_index(ITEM)
    _check_rows(sources, rows)
    return rows.with_columns(pl.col(DAY).alias(MATCHING_DAY)), notes


def read_fields(source: SourceRows, fields: Mapping[str, FieldType]) -> pl.DataFrame:
    """Return some fields with FILE, ROW, PART and DAY. A field that the datastream doesn't map is empty."""
    own = source.columns.types
    values = (pl.col(name) if name in own else pl.lit(None, DTYPES[kind]).alias(name) for name, kind in fields.items())
    return source.scan(lineage=True).select(FILE, ROW, PART, DAY, *values).collect()


def by_file(values: Mapping[int, str]) -> pl.Expr:
    """Return each row's entry of a table by file id. Gathering shares the texts, where replacing copies them."""
    places = pl.col(FILE).replace_strict({id: at for at, id in enumerate(values)}, default=None, return_dtype=pl.UInt32)
    return pl.lit(pl.Series(list(values.values()), dtype=pl.String)).gather(places)


def _account_fields(sources: SideSources, source: SourceRows) -> dict[str, FieldType]:
    """Return the fields that tell accounts apart, if there are several."""
    accounts = {account.id or account.name for piece in source.pieces for account in piece.file.accounts}
    fields = (name for name in ("account_id", "account_name") if name in sources.texts[source.name])
    return dict.fromkeys(fields, "text") if len(accounts) > 1 else {}


def _origin(sources: SideSources, source: SourceRows, accounts: Collection[str]) -> pl.Expr:
    labelled = {one.file.id: f"{sources.numbers[one.file.id]}:{one.file.account or ''}" for one in source.pieces}
    numbers = {id: crc32(label.casefold().encode()) // 2 for id, label in labelled.items()}
    distinct = set(numbers.values())
    number = pl.col(FILE).replace_strict(numbers) if len(distinct) > 1 else pl.lit(min(distinct, default=0))
    origin = pl.coalesce(*accounts).hash() % 2**31 + number.cast(pl.UInt64) if accounts else number
    return origin.cast(pl.UInt32).alias(ORIGIN)


def _texts(context: Context, source: SourceRows, end: date) -> set[str]:
    """Return a datastream's text fields. One that was mapped after a month's close has no say in that month."""
    closed = state.closed if (state := context.state(source.name)) else []
    types = source.columns.types
    if closed and end <= closed[-1].end:
        types = {name: kind for one in closed if one.start <= end for name, kind in one.columns.items()}
    return {name for name in types if context.settings.field_types.get(name) == "text"}


def _with_coded_currencies(frames: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Make `currency` an Enum, which takes a sixteenth of the memory, and add CURRENCY_CODE."""
    distinct = [
        own[:1] if own.eq_missing(own[:1]).all() else own.unique() for own in (one["currency"] for one in frames)
    ]
    known, coded = pl.Enum(pl.concat(distinct).drop_nulls().unique().sort()), []
    for rows, own in zip(frames, distinct, strict=True):
        currency = pl.lit(own[0], known).alias("currency") if len(own) == 1 else pl.col("currency").cast(known)
        coded.append(
            rows.with_columns(currency, (currency.to_physical().cast(pl.UInt32) + 1).fill_null(0).alias(CURRENCY_CODE))
        )
    return coded


def _check_fields(sources: SideSources) -> None:
    plan = sources.plan
    held = [(side, source) for side in SIDES for source in sources.sides[side] if source.pieces]
    has_currency = any("currency" in source.columns.types for _, source in held)
    for _, source in held:
        for field in ("amount", "currency") if has_currency else ("amount",):
            if field not in source.columns.types:
                cause = f"{plan.name} compares amounts per currency, and {source.name} maps no {field}."
                raise ReconciliationError(cause, Remedy(f"Map {field}", "mapping"), datastream=source.name, field=field)
    for side in SIDES:
        filled = sources.filled(side)
        for text in plan.side(side).filters if filled is not None else ():
            if lacking := sorted(plan.filter(text).fields.difference(filled or ())):
                names = listed(plan.side(side).datastreams)
                cause = f"the filter `{text}` needs {lacking[0]}, which is not mapped in {names}."
                raise ReconciliationError(
                    cause,
                    Remedy("Map that field, or remove the filter"),
                    about=plan.name,
                    datastream=None,
                    field=lacking[0],
                )


def _unreversed(rows: pl.DataFrame, source: SourceRows) -> pl.DataFrame:
    """Give a booked reversal the figures of its closed row, so that a filter takes both or neither."""
    if not (ids := [piece.file.id for piece in source.pieces if piece.reverses]):
        return rows
    figures = (one.name for one in source.columns.all if one.numeric and one.name in rows)
    is_reversal = pl.col(FILE).is_in(ids)
    return rows.with_columns(pl.when(is_reversal).then(-pl.col(name)).otherwise(name).alias(name) for name in figures)


def _unfilled_keys(sources: SideSources) -> Iterator[str]:
    for number, rule in enumerate(sources.plan.settings.rules, 1):
        for side in SIDES:
            text, filled = getattr(rule, side), sources.filled(side)
            if text and filled is not None and (lacking := sorted(sources.plan.key(text).fields - filled)):
                yield f"Rule {number} needs {listed(lacking)}, which no datastream of the {side} side maps."


def _check_rows(sources: SideSources, rows: pl.DataFrame) -> None:
    def refuse(found: pl.DataFrame, fault: str, remedy: Remedy) -> None:
        if found.height:
            file, row = sources.labels[found[FILE][0]], found[ROW][0]
            cause = f"row {row} of {file} {fault}."
            raise ReconciliationError(
                cause,
                remedy,
                about=sources.plan.name,
                datastream=sources.datastreams[found[FILE][0]],
                file=file,
                row=row,
            )

    if rows["amount"].has_nulls():
        skip = Remedy("Leave such rows out", "skip", "{amount: empty}")
        refuse(rows.filter(pl.col("amount").is_null()), "has no amount", skip)
    if (rows["amount"].cast(pl.Float64).abs().sum() or 0) >= 2.0**62:
        raise sum_too_large("amount", 20)
    left, right = ({piece.file.id for source in sources.sides[side] for piece in source.pieces} for side in SIDES)
    if left & right:
        twice = rows.filter(pl.struct(FILE, ROW, PART).is_duplicated())
        refuse(twice, "is on both sides, and would match itself", Remedy("Give the sides filters that keep them apart"))
