"""Upserts a datastream's files. If the keys hold the date key, only days whose files changed are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import groupby
from typing import Any

import polars as pl

from bundlekit.errors import Remedy, WriteError, closest
from bundlekit.files.batches import Batch, Slice, split
from bundlekit.files.checks import fault_of
from bundlekit.files.conversions import Conversion
from bundlekit.files.file import File
from bundlekit.files.preparing import Preparer, row_digests
from bundlekit.merging.downloads import account_replies, settle_downloads
from bundlekit.merging.key_rounds import Doubt
from bundlekit.merging.pending import settle_pending
from bundlekit.merging.precedence import Precedence, Version
from bundlekit.merging.renamed_accounts import settle_renamed_accounts
from bundlekit.merging.renamed_campaigns import settle_renamed_campaigns
from bundlekit.merging.requests import drop_requested
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.revisions import replace_revised_orders, replace_revised_rows
from bundlekit.merging.undoing import undone_files
from bundlekit.merging.upsert_guards import ask_about
from bundlekit.merging.upserts import Upsert, described_key, run_upsert, shared_key_error
from bundlekit.reading import Shape
from bundlekit.settings.models import WriteSettings
from bundlekit.store import BlobStore, Day, DayCount, StoredFile
from bundlekit.values.days import Range
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, FILE, PART, ROW

Group = dict[File, list[Day]]
"""Days of files whose rows can share keys."""


def settle_upserted_ranges(resolution: Resolution) -> None:
    settle_upserted(resolution, within_range=True)


def settle_upserted(resolution: Resolution, *, within_range: bool = False) -> None:
    """An account's reply holds all rows of its days, so it needs no keys, and also replaces rows whose key changed."""
    replies = account_replies(resolution.chosen)
    files = [file for file in resolution.chosen if file.stored.rows and file not in replies]
    files = [file for file in files if _has_keys(resolution, file)]
    undone = undone_files(resolution, files)
    versions = {
        file: Version.of(file, is_review=resolution.is_review, undoes=undone.get(file, frozenset())) for file in files
    }
    upsert = partial(_upsert, within_range=within_range)
    ask_about(resolution, upsert(resolution, resolution.files.settings.write, versions), versions, upsert)
    settle_renamed_campaigns(resolution, files)
    settle_pending(resolution)
    settle_renamed_accounts(resolution)
    if replies:
        drop_requested(resolution)
        settle_downloads(resolution, replies)


def _upsert(
    resolution: Resolution, write: WriteSettings, versions: Mapping[File, Version], *, within_range: bool
) -> list[Doubt]:
    """Take from the files the rows that others replace, and return what has to be asked."""
    by_day = all(_has_date_in_keys(one, write.keys) for one in {file.typed.conversion for file in versions})
    groups: defaultdict[str, Group] = defaultdict(dict)
    for file in versions:
        for day in (day for day, count in file.days.items() if count.typed or _replacing(file, count)):
            groups[f"upsert:{day}" if by_day else "upsert"].setdefault(file, []).append(day)
    settings = fingerprint(write.keys, write.on_duplicate, within_range and not by_day)
    own = {
        file: f"{file.id}:{file.typed.stored.fingerprint}:{one.label}:{one.answers}:{one.is_asked}:{sorted(one.undoes)}"
        for file, one in versions.items()
    }
    keys = {slot: _fingerprint(settings, [own[file] for file in group]) for slot, group in groups.items()}
    found = {slot: resolution.cache.get(slot, key) for slot, key in keys.items()}
    if new := {slot: groups[slot] for slot, result in found.items() if result is None}:
        for slot, result in _compared(resolution, write, versions, new, by_day, within_range and not by_day).items():
            lists = {loss[-1] for kind in ("superseded", "revised") for loss in result.get(kind, ())}
            resolution.cache.put(slot, keys[slot], result, lists)
            found[slot] = result
    by_id, doubts, revised = {file.id: file for file in versions}, [], []
    for result in filter(None, found.values()):
        for loss in result.get("superseded", ()):
            resolution.add_loss(by_id[loss[0]], loss)
        for id, day, count in result.get("duplicates", ()):
            resolution.duplicates[id, day and date.fromisoformat(day)] += count
        for id, *place in result.get("twins", ()):
            resolution.refusals.setdefault(by_id[id], shared_key_error(resolution.files.name, by_id[id].label, *place))
        doubts += result.get("doubts", ())
        revised += result.get("revised", ())
    replace_revised_rows(resolution, revised)
    return doubts if within_range else doubts + replace_revised_orders(resolution, versions)


def _replacing(file: File, count: DayCount) -> int:
    """Count the rows of a day that filters dropped, and that still replace their older versions."""
    return 0 if file.stored.legacy else count.dropped


def _fingerprint(settings: str, files: Sequence[str]) -> str:
    text = " ".join([settings, *files])
    return text if len(files) == 1 else fingerprint(text)


def _has_date_in_keys(conversion: Conversion, keys: Sequence[str]) -> bool:
    key = conversion.columns.find(conversion.date_key or "")
    return key is not None and key in map(conversion.columns.find, keys)


def _has_keys(resolution: Resolution, file: File) -> bool:
    """Tell whether a file can take part, and refuse it if it can't."""
    files, columns = resolution.files, file.typed.conversion.columns
    if file.typed.conversion.form == "days" and (fault := fault_of(files, file)):
        raise fault
    for key in files.settings.write.keys:
        if not columns.find(key):
            cause = f"{file.label} has no {key!r}, which is one of the keys.{closest(key, columns.types)}"
            other = Remedy("Choose other keys", "write.keys")
            resolution.refusals[file] = WriteError(cause, other, about=files.name, file=file.label, field=key)
            return False
    return True


def _compared(
    resolution: Resolution,
    write: WriteSettings,
    versions: Mapping[File, Version],
    groups: dict[str, Group],
    by_day: bool,
    within_range: bool,
) -> dict[str, dict[str, list[Any]]]:
    """Return for each group what `Upserted` holds, with the twins that refuse a file."""
    files, wanted, sizes = resolution.files, defaultdict[File, set[Day]](set), Counter[Day]()
    for file, days in (entry for group in groups.values() for entry in group.items()):
        wanted[file].update(days)
        sizes.update({day: file.days[day].typed + _replacing(file, file.days[day]) for day in days})
    ordered = sorted(wanted, key=lambda file: file.rank)
    passing = {file: file.typed.slices(file.id, wanted[file]) for file in ordered}
    dropped = {
        file: file.typed.slices(file.id, wanted[file], with_dropped=True)[len(passing[file]) :]
        for file in ordered
        if file.typed.stored.dropped and not file.stored.legacy
    }
    ranges = {file.rank: _reach(file) for file in ordered} if within_range else None
    ranks = {file.id: file.rank for file in ordered}
    upsert = Upsert(write, by_day, FILE, ranks, ranges, Precedence.of(ordered, versions, write.keys))
    batches = [list(_batches(files.context.store.blobs, slices)) for slices in (passing, dropped)]
    found = run_upsert(files.context, files.name, upsert, batches[0], sizes, resolution.folder, batches[1])
    results: dict[str, defaultdict[str, list[Any]]] = {slot: defaultdict(list) for slot in groups}

    def result_of(day: object) -> defaultdict[str, list[Any]]:
        return results[f"upsert:{day}" if by_day else "upsert"]

    for loss in found.superseded:
        result_of(loss[1])["superseded"].append(loss)
    for loss in found.revised:
        result_of(loss[1])["revised"].append(loss)
    for doubt in found.doubts:
        result_of(doubt[-1])["doubts"].append(doubt)
    for (id, text), count in found.duplicates.items():
        result_of(text)["duplicates"].append((id, text, count))
    jobs = [(file.stored, files.shapes[file], found.twins[file.id]) for file in ordered if file.id in found.twins]
    for twins in resolution.run(partial(_unequal_twins, Preparer.of(files), upsert), jobs):
        for day, *twin in twins:
            result_of(day)["twins"].append(twin)
    return {slot: dict(result) for slot, result in results.items()}


def _reach(file: File) -> tuple[Range, frozenset[date]]:
    days = [day for day, count in file.days.items() if day in file.passing_days or _replacing(file, count)]
    return file.range_of(file.passing_days), file.held(days)


def _batches(blobs: BlobStore, slices: Mapping[File, Sequence[Slice]]) -> Iterator[Batch]:
    for conversion, alike in groupby(slices, lambda file: file.typed.conversion):
        if own := tuple(piece for file in alike for piece in slices[file]):
            yield from split(Batch(blobs, conversion.columns, own))


def _unequal_twins(
    preparer: Preparer, upsert: Upsert, job: tuple[StoredFile, Shape, list[str]]
) -> list[tuple[Any, ...]]:
    """The step that finds, for each day, rows that share a key without being the same raw row over again."""
    file, shape, keys = job
    twins = preparer.context.store.blobs.scan(keys).collect().sort(ROW, PART)
    twins = twins.join(row_digests(preparer, file, shape), on=ROW, how="left", maintain_order="left")
    differs = pl.any_horizontal(pl.col(name) != pl.col(name).first().over(upsert.inner) for name in ("digest", PART))
    unequal = twins.with_columns(first=pl.col(ROW).first().over(upsert.inner)).filter(differs)
    firsts = unequal.unique(DAY, keep="first", maintain_order=True).iter_rows(named=True)
    return [(row[DAY], file.id, row["first"], row[ROW], described_key(upsert.write, row)) for row in firsts]
