"""Under `upsert`, a later version of an order replaces its rows even where their keys differ.

It applies if `identity` names `order_id`. An order's name alone is no proof, since two shops count alike.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from bundlekit.files.batches import Batch
from bundlekit.files.file import File
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.shared_ids import related_days
from bundlekit.merging.transactions import has_transactions, identity_of
from bundlekit.values.frames import DAY, FILE, PART, ROW

_ORDER, _ID = "order_id", "transactionid"


def replace_revised_orders(resolution: Resolution) -> None:
    settings = resolution.files.settings
    if _ORDER not in settings.identity:
        return
    files = [file for file in resolution.chosen if _has_orders(file) and file not in resolution.refusals]
    fields = [name for name in identity_of(settings) if name not in (_ID, "kind")]
    own = [name for name in settings.identity if name != _ORDER]
    for newer, related in related_days(resolution, files).items():
        for older, days in related.items() if not newer.stored.legacy else ():
            if kept := resolution.kept[older].intersection(days):
                whole = resolution.all_rows(older), resolution.all_rows(newer)
                chooser = partial(_revised, resolution.batch(older, kept), *whole, fields, own)
                facts = [resolution.facts(older, kept), newer.typed.stored.fingerprint, fields, own]
                resolution.supersede(older, f"{older.id}:{newer.id}:orders", facts, [chooser])


def _has_orders(file: File) -> bool:
    has_rows = any(count.typed for count in file.days.values())
    return has_rows and has_transactions(file) and file.typed.conversion.columns.find(_ORDER) is not None


def _revised(standing: Batch, older: Batch, newer: Batch, fields: Sequence[str], own: Sequence[str]) -> pl.DataFrame:
    """The step that finds the standing rows of which the newer file has the order, with rows of their kind.

    An order is the same if it has the same time, or a transaction id in common and one more sign: the same amount, an
    id other than the order's name, or a further field of `identity`.
    """
    wanted = pl.selectors.by_name(*{*fields, _ID, "kind", "timestamp", "amount"}, require_all=False)
    old, new = (one.scan(with_file=False).select(wanted).drop_nulls(_ORDER).collect() for one in (older, newer))
    keys = [name for name in (*fields, "kind") if all(name in rows and rows[name].count() for rows in (old, new))]
    order = [name for name in keys if name != "kind"]
    if _ORDER not in order or not standing.slices:
        return pl.DataFrame()

    def agreeing(rows: pl.DataFrame, *more: str) -> pl.DataFrame:
        return rows.join(new, on=[*order, *more], how="semi", nulls_equal=True).select(order)

    has_own_id = pl.any_horizontal(pl.col(_ID) != pl.col(_ORDER), *(pl.col(n).is_not_null() for n in own if n in keys))
    same = pl.concat([agreeing(old, "timestamp"), agreeing(old, _ID, "amount"), agreeing(old.filter(has_own_id), _ID)])
    replacing = new.join(same, on=order, how="semi", nulls_equal=True).lazy()
    rows = standing.scan(with_file=True).join(replacing, on=keys, how="semi", nulls_equal=True)
    return rows.select(FILE, ROW, PART, DAY).collect()
