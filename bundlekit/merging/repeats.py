"""Finds the downloads that name another account or currency than an earlier one, and yet repeat its rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final, Literal, NamedTuple

import polars as pl

from bundlekit.files.batches import Batch
from bundlekit.files.file import File
from bundlekit.merging.figure_keys import as_number, in_cents, is_uneven, leading_measure
from bundlekit.merging.ids import plain_id, same_id
from bundlekit.merging.many_files import Job, found_by_file
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.spans import DayIndex
from bundlekit.merging.transaction_rows import real_id, with_id_and_time
from bundlekit.merging.transactions import has_transactions
from bundlekit.values.frames import DAY, FILE

Evidence = Literal["ids", "lines", "figures", "counts"]
"""What is repeated: transactions with ids or without, a campaign's daily cost, or its impressions or clicks."""

_FEWEST: Final[dict[Evidence, tuple[int, int]]] = {
    "ids": (1, 5),
    "lines": (3, 20),
    "figures": (20, 50),
    "counts": (15, 50),
}
"""The distinct values that are no chance: where the accounts are likely to be one, and anywhere else."""
_FEWEST_UNEVEN: Final = 5
"""So many are no chance anywhere, if they are uneven."""


class Owner(NamedTuple):
    """All that a download of one account says about whose it is. What it doesn't say is ''."""

    label: str
    id: str
    currency: str


class Repeat(NamedTuple):
    older: File
    newer: File
    evidence: Evidence
    rows: int
    is_mutual: bool
    """Whether they are most of the newer file's rows on the shared days too, as they aren't in a combined export."""
    is_first: bool
    """Whether no earlier files of the two accounts overlap."""


def owners_of(resolution: Resolution) -> dict[File, Owner]:
    """Return the downloads that are each of one account, in order. None are needed where all name the same."""
    owners: dict[File, Owner] = {}
    if len({(file.account, account) for file in resolution.chosen for account in file.accounts}) < 2:
        return owners
    for file in resolution.chosen:
        stored, ids = file.stored, {account.id or "" for account in file.accounts}
        is_download = not (stored.legacy or stored.is_reply) and file.typed.conversion.columns.mapped
        if is_download and file.dated and file.holds and len(ids) == 1:
            # A payment's currency says nothing of its account.
            currencies = set() if has_transactions(file) else {account.currency or "" for account in file.accounts}
            owners[file] = Owner((file.account or "").casefold(), ids.pop(), "+".join(sorted(currencies)))
    return owners


def differing(one: Owner, other: Owner) -> set[str]:
    """Return the fields that both have, with other values."""
    fields = {name for name, own, others in zip(Owner._fields, one, other, strict=True) if "" != own != others != ""}
    return fields - {"id"} if "id" in fields and same_id(one.id, other.id) else fields


def repeats_among(resolution: Resolution, owners: dict[File, Owner]) -> Iterator[Repeat]:
    """Each file is compared with one earlier file of each other account: that which shares the most days."""
    if len(set(owners.values())) < 2:
        return
    index, earlier, firsts = DayIndex(owners), dict[File, list[File]](), dict[frozenset[Owner], File]()
    for file, owner in owners.items():
        span, closest = (min(file.holds), max(file.holds)), dict[Owner, File]()
        for one in sorted(index.meeting(*span), key=lambda one: len(one.holds & file.holds)):
            if owners[one] != owner and not one.holds.isdisjoint(file.holds):
                closest[owners[one]] = one
        if near := [one for other, one in closest.items() if _kinds(file, differing(other, owner))]:
            earlier[file] = near
        for other in closest:
            firsts.setdefault(frozenset((other, owner)), file)
        index.add(file, *span)
    by_id = {file.id: file for file in owners}
    for newer, found in found_by_file(resolution, earlier, "repeats", _repeated).items():
        for id, evidence, rows, distinct, uneven, is_mutual in sorted(found):
            older = by_id[id]
            fields, both = differing(owners[older], owners[newer]), frozenset((owners[older], owners[newer]))
            takes_over = firsts[both] is newer and older.holds != newer.holds
            is_likely = "id" not in fields and (takes_over or "" != owners[older].label == owners[newer].label)
            is_no_chance = distinct >= _FEWEST[evidence][not is_likely] or uneven >= _FEWEST_UNEVEN
            if evidence in _kinds(newer, fields) and is_no_chance:
                yield Repeat(older, newer, evidence, rows, is_mutual, firsts[both] is newer)


def _kinds(file: File, fields: set[str]) -> tuple[Evidence, ...]:
    """Return what would show that files which differ in some fields are of one account. An ad account keeps its id."""
    if has_transactions(file):
        return ("ids", "lines") if fields else ()
    return () if "id" in fields or not fields else ("counts",) if "currency" in fields else ("figures",)


def _values(batch: Batch) -> Iterator[pl.LazyFrame]:
    """Yield FILE and DAY with each kind of evidence, what a row is about, its figure, and whether that is uneven."""
    columns, rows = batch.columns, batch.scan(with_file=True).drop_nulls(DAY)
    texts = [name for name in ("description", "campaign_name", "campaign_id") if columns.find(name)]
    subject = pl.coalesce(*(pl.col(name).cast(pl.String) for name in texts), pl.lit(""))
    if columns.find("amount") and (columns.find("transactionid") or columns.find("description")):
        id = plain_id(real_id())
        yield with_id_and_time(rows, columns).select(
            FILE,
            DAY,
            evidence=pl.when(id.is_null()).then(pl.lit("lines")).otherwise(pl.lit("ids")),
            subject=pl.struct(id=pl.coalesce(id, subject), amount="amount").hash(),
            figure=pl.when(id.is_null()).then(0).otherwise(pl.col("timestamp").dt.epoch("s") // 60),
            uneven=is_uneven(pl.col("amount")),
        )
        return
    counts = next(filter(None, map(columns.find, ("impressions", "clicks"))), None)
    for evidence, column in (("figures", leading_measure(columns)), ("counts", counts)):
        if column:
            sums = rows.group_by(FILE, DAY, subject=subject.hash()).agg(figure=in_cents(as_number(column)).sum())
            # A campaign that spends its fixed budget every day tells nothing.
            varies = ((pl.n_unique("figure") > 1) | (pl.len() < 3)).over(FILE, "subject")
            telling = sums.filter(pl.col("figure") != 0).filter(varies).with_columns(evidence=pl.lit(evidence))
            yield telling.select(FILE, DAY, "evidence", "subject", "figure", uneven=is_uneven(pl.col("figure")))


def _repeated(job: Job) -> dict[int, list[tuple[Any, ...]]]:
    """The step that finds the pairs in which at least half of the older's rows on the shared days come back."""
    batches, pairs = job
    found: defaultdict[int, list[tuple[Any, ...]]] = defaultdict(list)
    if not (frames := [rows.collect() for batch in batches for rows in _values(batch)]):
        return found
    is_figure, key = pl.col("evidence").is_in(["figures", "counts"]), [DAY, "evidence", "subject", "figure"]
    rows = pl.concat(frames).unique().lazy()
    wanted = pl.LazyFrame(pairs, {FILE: pl.Int32, "newer": pl.Int32}, orient="row")
    shared = rows.filter(pl.len().over(key) > 1)
    equal = wanted.join(shared, on=FILE).join(shared.rename({FILE: "newer"}), ["newer", *key], "semi")
    value = pl.when(is_figure).then(pl.col("figure").hash()).otherwise("subject")
    equal = equal.group_by(FILE, "newer", "evidence").agg(
        rows=pl.len(), distinct=value.n_unique(), uneven=value.filter("uneven").n_unique()
    )
    days = rows.group_by(FILE, DAY, "evidence").len()
    sizes = equal.join(days, [FILE, "evidence"]).join(days.rename({FILE: "newer"}), ["newer", "evidence", DAY])
    totals = sizes.group_by("newer", FILE, "evidence", "rows", "distinct", "uneven").agg(pl.sum("len", "len_right"))
    for newer, older, evidence, count, distinct, uneven, of_older, of_newer in totals.collect().rows():
        if 2 * count >= of_older:
            found[newer].append((older, evidence, count, distinct, uneven, 3 * count > 2 * of_newer))
    return found
