"""The steps that match the rows of two files of transactions: by id, or by content where there is no real id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any, Final, Literal
from zoneinfo import ZoneInfo

import polars as pl

from bundlekit.files.batches import on_days
from bundlekit.files.conversions import Columns
from bundlekit.merging.ids import comparable_ids, plain_id, shortened
from bundlekit.merging.pairs import Side, within
from bundlekit.merging.spans import Span
from bundlekit.proposals.words import PENDING
from bundlekit.store import Day
from bundlekit.values.frames import DAY, FILE, PART, ROW, TIMESTAMP

WINDOW: Final = timedelta(7)
"""Two rows with one id that are further apart than this are two transactions."""

_HOUR: Final = 3600 * 10**6
PENDING_MARK: Final = r"(?i)^\W*(?:pending|vorgemerkt)\b|\b(?:pending|vorgemerkt)\W*$"
_HELD: Final = frozenset({"authorised", "authorized", "uncleared", "processing"})
"""Further statuses by which banks mean pending."""
_NO_ID: Final = r"(?i)^\s*(?:NONREF|NOT ?PROVIDED|NONE|-)?\s*$"
_RESTATED: Final = ("transactionid", "timestamp", "date", "amount", "status", "account_name")
"""The fields that are no part of a row's content."""
_ID, _KEY, _CONTENT, _ORDER, _TIME, _MATCH = "id", "key", "content", "order", "time", "match"

Match = Literal["same", "alike", "changed", "moved", "dropped", "unmatched", "absent", "later"]
"""What the other file has for a row.

same: a row with its id, amount and time.
alike: a row with its content, where there is no id.
changed: its id with another amount or time, inside the span that the files share.
moved: its id with another amount or time, outside that span.
dropped: no counterpart, but other rows of its id or order.
unmatched: no counterpart, and the row has no id.
absent: no counterpart, and the row has an id.
later: no counterpart, and it is a row of the newer file outside the older's span.
"""


def with_id_and_time(rows: pl.LazyFrame, columns: Columns) -> pl.LazyFrame:
    """Add an empty transactionid, and the day as timestamp, where the mapping has none."""
    defaults = {"transactionid": pl.lit(None, pl.String), "timestamp": pl.col(DAY).cast(TIMESTAMP)}
    return rows.with_columns(**{name: value for name, value in defaults.items() if not columns.find(name)})


@dataclass(frozen=True)
class MatchingJob:
    """Two files' rows, and the way to compare them."""

    old: Side
    new: Side
    spans: tuple[Span, Span]
    fields: Sequence[str]
    zone: str
    legacy: bool
    """Compare as release 0.1.0 did: by id, ledger account, amount and the exact time."""
    bucket: tuple[int, int] = (0, 1)


def real_id() -> pl.Expr:
    ids = pl.col("transactionid")
    return pl.when(~ids.str.contains(_NO_ID)).then(ids)


def is_of_a_bank(columns: Columns) -> bool:
    """A shop's or provider's row keeps its time and id, and there "pending" may be about its payout."""
    return columns.find("order_id") is None


def is_pending(columns: Columns) -> pl.Expr:
    """Tell whether a row is yet to be booked, by its status or else its text. NULL if neither tells."""
    words = sorted(PENDING | _HELD if is_of_a_bank(columns) else PENDING)
    status, text = (
        pl.col(name) if columns.find(name) else pl.lit(None, pl.String) for name in ("status", "description")
    )
    return pl.coalesce(
        status.str.strip_chars().str.to_lowercase().is_in(words), pl.when(text.str.contains(PENDING_MARK)).then(True)
    )


def _rows(job: MatchingJob) -> list[pl.DataFrame]:
    """Return both sides with an id, a key that equal transactions share, a digest of the content, and the time."""
    sides, (bucket, count) = (job.old, job.new), job.bucket
    here = shortened(plain_id(real_id())).hash() % count == bucket if count > 1 else pl.lit(True)
    frames = [with_id_and_time(side.scan(), side.columns).filter(here).collect() for side in sides]
    filled = [
        name
        for name in job.old.columns.types
        if all(name in rows and (rows[name].count() or rows.is_empty()) for rows in frames)
    ]
    passing = [pl.col(ROW).is_in(side.dropped_rows().implode()).not_().alias("passes") for side in sides]
    if job.legacy:
        ids, fields = [rows["transactionid"].fill_null("") for rows in frames], ["ledger_account"]
        filled = [name for name in fields if all(name in rows for rows in frames)]
    else:
        ids, fields = list(comparable_ids(*(rows.select(real_id()).to_series() for rows in frames))), list(job.fields)
    content = [name for name in filled if name not in _RESTATED]
    fields = [name for name in fields if name in filled]
    has_order = pl.col("order_id").is_not_null() if "order_id" in filled else pl.lit(False)
    order = pl.when(has_order).then(_digest(list({*fields, *{"order_id"}.intersection(filled)})))
    return [
        rows.select(
            FILE,
            ROW,
            PART,
            DAY,
            "amount",
            passes,
            own.alias(_ID),
            pl.struct(own.alias(_ID), *map(_plain, fields)).hash().alias(_KEY),
            _digest(content).alias(_CONTENT),
            _digest([name for name in ("status",) if name in filled]).alias("status"),
            (_digest(["description"]) if "description" in filled else pl.lit(None, pl.UInt64)).alias("description"),
            is_pending(side.columns).alias("pending"),
            order.alias(_ORDER),
            pl.col("timestamp").dt.epoch("us").alias(_TIME),
            "timestamp",
        )
        for rows, own, passes, side in zip(frames, ids, passing, sides, strict=True)
    ]


def _plain(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    return (plain_id(text) if name.endswith("_id") else text.str.strip_chars().str.to_uppercase()).alias(f"_{name}")


def _digest(names: Sequence[str]) -> pl.Expr:
    return pl.struct(list(map(_plain, names))).hash() if names else pl.lit(0, pl.UInt64)


def _at_coarser_precision(frames: Sequence[pl.DataFrame], zone: str) -> pl.Expr:
    """Return the time, cut to the day, minute or second if one of the files has nothing finer."""
    times = [rows[_TIME].drop_nulls() for rows in frames]
    units = [unit for unit in (60 * 10**6, 10**6) if any((own % unit == 0).all() for own in times)]
    for own in (rows["timestamp"].drop_nulls().unique() for rows in frames if 60 * 10**6 in units):
        if 0 < own.len() <= 4000 and all(one.astimezone(ZoneInfo(zone)).time() == time.min for one in own):
            midnights = own.dt.epoch("us").sort()
            latest = pl.lit(midnights).gather(pl.lit(midnights).search_sorted(pl.col(_TIME), "right").clip(1) - 1)
            return pl.when((pl.col(_TIME) - latest).is_between(0, 86_400 * 10**6 - 1)).then(latest).otherwise(_TIME)
    return pl.col(_TIME) // max(units, default=1)


def _matched(job: MatchingJob) -> tuple[pl.DataFrame, pl.DataFrame, int, int]:
    """Return both sides with what each row is to the other, and count the equal ones that are restated or reopened."""
    frames = _rows(job)
    has_id, equal = pl.col(_ID).is_not_null(), [_KEY, "amount", "when", "unless_id", "nth"]
    when = pl.col(_TIME) if job.legacy else _at_coarser_precision(frames, job.zone)
    old, new = (
        _numbered(rows.with_columns(when=when, unless_id=pl.when(~has_id).then(_CONTENT)), equal[:-1])
        for rows in frames
    )
    pairs = old.join(new, on=equal, nulls_equal=True, suffix="_new")
    restated = sum((pairs[name] != pairs[f"{name}_new"]).sum() for name in ("status", "passes"))
    reopened = pairs.filter(has_id, ~pl.col("pending"), "pending_new").height
    paired = [pl.col("index").is_in(pairs[name].implode()) for name in ("index", "index_new")]
    left = [old.remove(paired[0]), new.remove(paired[1])]
    inside = [within(job.spans[1], job.old.time), within(job.spans[0], job.new.time)]
    left[0] = left[0].with_columns(inside=inside[0])
    near = [
        _with_nearest(left[0], left[1], "amount", _TIME),
        _with_nearest(left[1], left[0], "amount", _TIME, "inside"),
    ]
    # An export for another zone moves its first rows out of the span, and changes the others in it.
    any_inside = bool(near[0].select((pl.col("near") & pl.col("inside")).any()).item())
    shifted = (pl.col("amount") == pl.col("amount_near")) & ((pl.col(_TIME) - pl.col(f"{_TIME}_near")).abs() < 10**11)
    # Beside ids that come back in other ways, those that are whole hours off need a question of their own.
    gap = (pl.col(_TIME) - pl.col(f"{_TIME}_near")).abs()
    by_hours = shifted & (gap % _HOUR == 0) & (gap % (24 * _HOUR) > 0)
    is_mixed = not near[0].filter("near", ~by_hours).is_empty()
    rezoned = _in_another_zone(left[0], left[1], pairs.height)
    # The same shift tells which rows lie beyond the other file's ends.
    if shift := near[0].filter("near", shifted).select((pl.col(f"{_TIME}_near") - pl.col(_TIME)).median()).item():
        inside[0] &= (pl.col(_TIME) + shift).is_between(new[_TIME].min(), new[_TIME].max())
        inside[1] &= (pl.col(_TIME) - shift).is_between(old[_TIME].min(), old[_TIME].max())
    results = []
    for at, rows in enumerate((old, new)):
        same = rows.filter(paired[at])
        is_line = pl.any_horizontal(pl.col(name).is_in(same[name].implode()) for name in (_KEY, _ORDER)).fill_null(
            False
        )
        # As many equal rows count as stand in either file, so a further one is no dropped line.
        is_line &= ~pl.col("version").is_in(same["version"].implode())
        changed = pl.col("inside_near" if at else "inside") | (shifted & any_inside) | (by_hours & is_mixed)
        kind = (
            pl.when(pl.col("index").is_in(rezoned[at].implode()))
            .then(pl.lit("changed"))
            .when("near")
            .then(pl.when(changed).then(pl.lit("changed")).otherwise(pl.lit("moved")))
            .when(inside[at] & ~has_id)
            .then(pl.lit("unmatched"))
            .when(inside[at])
            .then(pl.when(is_line).then(pl.lit("dropped")).otherwise(pl.lit("absent")))
            .otherwise(pl.lit("later" if at else None))
        )
        same = same.with_columns(pl.when(has_id).then(pl.lit("same")).otherwise(pl.lit("alike")).alias(_MATCH))
        results.append(pl.concat([same, near[at].with_columns(kind.alias(_MATCH)).drop_nulls(_MATCH)], how="diagonal"))
    return results[0], results[1], int(restated), reopened


def _in_another_zone(old: pl.DataFrame, new: pl.DataFrame, equal: int) -> tuple[pl.Series, pl.Series]:
    """Return the indexes of the rows without ids that come back shifted by a zone's offset, if most rows do.

    `old` and `new` are the rows that have no equal, of which there are `equal` pairs.
    """
    alike, quarter = [_KEY, _CONTENT, "amount", "past"], 15 * 60 * 10**6
    sides = [
        rows.filter(pl.col(_ID).is_null()).drop_nulls(_TIME).with_columns(past=pl.col(_TIME) % quarter)
        for rows in (old, new)
    ]
    first, second = (rows.select("index", _TIME, *alike).sort(_TIME) for rows in sides)
    found = first.join_asof(
        second,
        on=_TIME,
        by=alike,
        strategy="nearest",
        tolerance=14 * 4 * quarter,
        suffix="_new",
        coalesce=False,
        check_sortedness=False,
    )
    found = found.filter(pl.col(_TIME) != pl.col(f"{_TIME}_new")).unique("index_new", keep="first")
    found = found if found.height > max(1, equal, sides[0]["inside"].sum() / 2) else found.clear()
    return found["index"], found["index_new"]


def _numbered(rows: pl.DataFrame, alike: Sequence[str]) -> pl.DataFrame:
    """Add each row's `index`, a `version` that alike rows share, and which of those it is as `nth`."""
    rows = rows.with_row_index().with_columns(version=pl.struct(alike).hash())
    has_repeats = rows["version"].n_unique() < rows.height
    return rows.with_columns(nth=pl.int_range(pl.len()).over(alike) if has_repeats else pl.lit(0, pl.Int64))


def _with_nearest(rows: pl.DataFrame, others: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Add some columns of the other file's nearest row with the same key, if one lies within the window."""
    named = (pl.col(name).alias(f"{name}_near") for name in columns)
    others = others.filter(pl.col(_KEY).is_in(rows[_KEY].implode())).drop_nulls([_ID, _TIME])
    others = others.select(_KEY, _TIME, *named).sort(_TIME)
    found = rows.sort(_TIME).join_asof(
        others, on=_TIME, by=_KEY, strategy="nearest", tolerance=WINDOW // timedelta.resolution, check_sortedness=False
    )
    # Of two refunds of one order, only the nearer can be a version of the other file's one.
    gap = (pl.col(_TIME) - pl.col(f"{_TIME}_near")).abs()
    return found.with_columns(near=(gap == gap.min().over(_KEY, f"{_TIME}_near")).fill_null(False))


def summary_of(job: MatchingJob) -> list[Any]:
    old, new, restated, reopened = _matched(job)
    counts = [
        rows.filter("passes")
        .group_by(_MATCH, pl.col(DAY).cast(pl.String))
        .agg(pl.len(), (pl.col(PART) == 0).sum())
        .rows()
        for rows in (old, new)
    ]
    is_booked = _is_booked_in(new, is_of_a_bank(job.old.columns))
    doubtful, booked = _is_doubtful(job, old, new), old.filter(is_booked, "passes")
    examples = {row[_MATCH]: _example(row) for row in _first_of_each(old, "changed", "dropped", "moved")}
    same = [rows.filter(pl.col(_MATCH) == "same") for rows in (old, new)]
    described_apart = same[0].join(same[1], on=[_KEY, "description"], how="anti", nulls_equal=True).height
    doubts = [doubtful, doubtful and (booked.is_empty() or _is_doubtful(job, old.remove(is_booked), new))]
    return [counts, restated, reopened, described_apart, doubts, dict(booked[_MATCH].value_counts().rows()), examples]


def _is_booked_in(new: pl.DataFrame, is_bank: bool) -> pl.Expr:
    """Tell whether a row was pending, and the newer file has a further one with its id, or a bank's amount or text."""
    further = new.filter(pl.col(_MATCH).is_in(["unmatched", "absent", "later"]))
    is_back = pl.any_horizontal(pl.col(name).is_in(further[name].implode()) for name in ("amount", "description"))
    is_lone = pl.col(_MATCH).is_in(["unmatched", "absent"])
    # Outside the shared span, an id with another amount may be a second refund.
    has_moved = (pl.col(_MATCH) == "moved") & (pl.col("amount") == pl.col("amount_near"))
    is_booked = (pl.col(_MATCH) == "changed") | has_moved | (is_lone & is_back & is_bank)
    return (pl.col("pending") & is_booked).fill_null(False)


def _is_doubtful(job: MatchingJob, old: pl.DataFrame, new: pl.DataFrame) -> bool:
    lone_old, lone_new = (
        old.filter(pl.col(_MATCH) == "unmatched"),
        new.filter(pl.col(_MATCH).is_in(["unmatched", "absent"])),
    )
    # Pages of one statement share a day at most, and no row.
    inner = pl.col(DAY).is_between(max(span.first for span in job.spans), min(span.last for span in job.spans), "none")
    doubtful = bool(lone_old.height and lone_new.height) and (
        "alike" in old[_MATCH]
        or not lone_old.filter(inner).is_empty()
        or not lone_old.join(lone_new, on=[_KEY, _CONTENT], how="semi").is_empty()
    )
    return doubtful or _has_withdrawn_rows(old, new)


def _first_of_each(rows: pl.DataFrame, *kinds: Match) -> list[dict[str, Any]]:
    return rows.filter(pl.col(_MATCH).is_in(kinds), "passes").unique(_MATCH, keep="first").to_dicts()


def _example(row: dict[str, Any]) -> str:
    what = "another amount" if row[_ID] and row["amount"] != row["amount_near"] else "another time"
    return f"{row[_ID] or 'the one'} in row {row[ROW]}" + ("" if row[_MATCH] == "dropped" else f", with {what}")


def _has_withdrawn_rows(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    """Tell whether the newer file is of the same account and lacks rows, which may be withdrawn or filtered out.

    The account shows in equal rows, or in rows that are back under another id.
    """
    if (start := new[_TIME].min()) is None:
        return False
    lone = old.filter(pl.col(_MATCH).is_in(["unmatched", "absent"]), "passes")
    later = lone.filter(pl.col(_TIME) > start)
    if (equal := old.filter(pl.col(_MATCH).is_in(["same", "alike"]))).is_empty():
        return not later.join(new, on=[_TIME, "amount", "description"], how="semi").is_empty()
    # A statement that gives only days starts with a whole one, unless it is a single day's page.
    on_first_day = lone.filter(pl.col(_ID).is_null(), pl.col(_TIME) == start).join(equal, on="version", how="anti")
    return bool(later.height or (on_first_day.height and new[_TIME].max() != start))


def chosen_rows(job: MatchingJob, side: int, kinds: Sequence[Match], days: Collection[Day]) -> pl.DataFrame:
    return _matched(job)[:2][side].filter("passes", pl.col(_MATCH).is_in(kinds), on_days(days))
