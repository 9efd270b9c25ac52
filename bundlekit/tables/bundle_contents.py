"""What a bundle's table must hold: the rows that its members give now, on all days that it has fetched."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

from bundlekit.bundling.days import rows_by_day
from bundlekit.bundling.fetches import fetched_days
from bundlekit.bundling.rows import BundleRows, bundle_rows
from bundlekit.bundling.steps import Without
from bundlekit.context.context import Context
from bundlekit.errors import WriteError, closest
from bundlekit.merging.resolution import StoredLoss
from bundlekit.merging.selection import Piece, small_batches_of
from bundlekit.merging.strategies import STRATEGIES
from bundlekit.merging.upserts import RANK, Upsert, described_key, run_upsert, shared_key_error
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM
from bundlekit.store import Day, Fetch
from bundlekit.tables.file_contents import check_names
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, FILE, ROW


def bundle_contents(context: Context, name: str, fetches: list[Fetch]) -> tuple[BundleRows, list[Piece]]:
    days = fetched_days(context, name, fetches)
    rows = bundle_rows(context, name, list(days))
    rows.check()
    if not rows.columns.mapped:
        check_names(name, "its fetch", rows.columns.types.keys() - {DT_DATASTREAM, DT_DATASOURCE})
    is_keyed = STRATEGIES[context.stream(name).write.strategy].keyed
    return rows, _upserted(rows, days) if is_keyed and rows.pieces else rows.pieces


def _upserted(rows: BundleRows, days: Mapping[date, Fetch]) -> list[Piece]:
    """Let the rows of a later fetch's days replace those with the same key on an earlier fetch's."""
    context, name, write = rows.context, rows.name, rows.context.stream(rows.name).write
    for key in (key for key in write.keys if not rows.columns.find(key)):
        cause = f"{name} has no {key!r}, which `write.keys` names.{closest(key, rows.columns.types)}"
        raise WriteError(cause, datastream=name, field=key)
    sizes = Counter[Day](dict(rows_by_day(rows.pieces).items()))
    ranks = {day: fetch.id for day, fetch in days.items()}
    # Each day has one fetch, so within date ranges only the rows of one fetch can share a key.
    nowhere = ((date.max, date.max), frozenset[date]())
    ranges = dict.fromkeys([0, *ranks.values()], nowhere) if STRATEGIES[write.strategy].by_date_range else None
    upsert = Upsert(write, False, DAY, ranks, ranges)
    found = run_upsert(context, name, upsert, small_batches_of(rows.pieces), sizes, "scratch")
    if found.twins:
        raise _shared_key(rows, upsert, [key for keys in found.twins.values() for key in keys])
    by_file = {id: list(losses) for id, losses in groupby(sorted(found.superseded, key=str), lambda loss: loss[0])}
    steps = {id: _without(rows, losses) for id, losses in by_file.items()}
    return [
        replace(one, steps=(*one.steps, steps[one.file.id])) if one.file.id in steps else one for one in rows.pieces
    ]


def _without(rows: BundleRows, losses: Sequence[StoredLoss]) -> Without:
    superseded = rows.context.store.blobs.scan(sorted({loss[-1] for loss in losses}))
    return Without(rows.columns, superseded, fingerprint([loss[:-1] for loss in losses]))


def _shared_key(rows: BundleRows, upsert: Upsert, keys: Sequence[str]) -> WriteError:
    twins, labels = rows.context.store.blobs.scan(keys), {piece.file.id: piece.file.label for piece in rows.pieces}
    first, second = twins.sort(*upsert.inner, RANK, FILE, ROW).head(2).collect().iter_rows(named=True)
    files = " and ".join(dict.fromkeys((labels[first[FILE]], labels[second[FILE]])))
    return shared_key_error(rows.name, files, first[ROW], second[ROW], described_key(upsert.write, first))
