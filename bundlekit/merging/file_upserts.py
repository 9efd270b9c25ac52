"""Upserts a datastream's files. If the keys hold the date key, only days whose files changed are compared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import groupby
from typing import Any

import polars as pl

from bundlekit.errors import WriteError, closest
from bundlekit.files.batches import Batch, split
from bundlekit.files.checks import fault_of
from bundlekit.files.conversions import Conversion
from bundlekit.files.file import File
from bundlekit.files.preparing import Preparer, row_digests
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.revisions import replace_revised_orders
from bundlekit.merging.upsert_guards import guard_upserted_accounts
from bundlekit.merging.upserts import Upsert, described_key, run_upsert, shared_key_error
from bundlekit.reading import Shape
from bundlekit.store import Day, StoredFile
from bundlekit.values.fingerprints import fingerprint
from bundlekit.values.frames import DAY, FILE, PART, ROW

Group = dict[File, list[Day]]
"""Days of files whose rows can share keys."""


def settle_upserted_ranges(resolution: Resolution) -> None:
    before = resolution.trial(*resolution.chosen)
    settle_upserted(resolution, within_range=True)
    guard_upserted_accounts(before, resolution)


def settle_upserted(resolution: Resolution, *, within_range: bool = False) -> None:
    write = resolution.files.settings.write
    files = [file for file in resolution.chosen if file.stored.rows and _has_keys(resolution, file)]
    by_day = all(_has_date_in_keys(conversion, write.keys) for conversion in {file.typed.conversion for file in files})
    groups: defaultdict[str, Group] = defaultdict(dict)
    for file in files:
        for day in (day for day, count in file.days.items() if count.typed):
            groups[f"upsert:{day}" if by_day else "upsert"].setdefault(file, []).append(day)
    settings = fingerprint(write.keys, write.on_duplicate, within_range and not by_day)
    keys = {slot: _fingerprint(settings, group) for slot, group in groups.items()}
    found = {slot: resolution.cache.get(slot, key) for slot, key in keys.items()}
    if new := {slot: groups[slot] for slot, result in found.items() if result is None}:
        for slot, result in _compared(resolution, new, by_day, within_range and not by_day).items():
            resolution.cache.put(slot, keys[slot], result, {loss[-1] for loss in result.get("superseded", ())})
            found[slot] = result
    by_id = {file.id: file for file in files}
    for result in filter(None, found.values()):
        for loss in result.get("superseded", ()):
            resolution.add_loss(by_id[loss[0]], loss)
        for id, day, count in result.get("duplicates", ()):
            resolution.duplicates[id, day and date.fromisoformat(day)] += count
        for id, *place in result.get("twins", ()):
            resolution.refusals.setdefault(by_id[id], shared_key_error(resolution.files.name, by_id[id].label, *place))
    if not within_range:
        replace_revised_orders(resolution)


def _fingerprint(settings: str, group: Group) -> str:
    text = " ".join([settings, *[f"{file.id}:{file.typed.stored.fingerprint}" for file in group]])
    return text if len(group) == 1 else fingerprint(text)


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
            cause = f"{files.name}: {file.label} has no {key!r}, which `write.keys` names.{closest(key, columns.types)}"
            resolution.refusals[file] = WriteError(cause, datastream=files.name, file=file.label, field=key)
            return False
    return True


def _compared(
    resolution: Resolution, groups: dict[str, Group], by_day: bool, within_range: bool
) -> dict[str, dict[str, list[Any]]]:
    """Return for each group its superseded rows, its duplicates and the twins that refuse a file."""
    files, wanted, sizes = resolution.files, defaultdict[File, set[Day]](set), Counter[Day]()
    for file, days in (entry for group in groups.values() for entry in group.items()):
        wanted[file].update(days)
        sizes.update({day: file.days[day].typed for day in days})
    ordered, batches = sorted(wanted, key=lambda file: file.rank), list[Batch]()
    for conversion, alike in groupby(ordered, lambda file: file.typed.conversion):
        slices = tuple(piece for file in alike for piece in file.typed.slices(file.id, wanted[file]))
        batches += split(Batch(files.context.store.blobs, conversion.columns, slices))
    ranges = {file.rank: (file.range_of(file.passing_days), file.held(file.passing_days)) for file in ordered}
    ranks = {file.id: file.rank for file in ordered}
    upsert = Upsert(files.settings.write, by_day, FILE, ranks, ranges if within_range else None)
    found = run_upsert(files.context, files.name, upsert, batches, sizes, resolution.folder)
    results: dict[str, defaultdict[str, list[Any]]] = {slot: defaultdict(list) for slot in groups}

    def result_of(day: object) -> defaultdict[str, list[Any]]:
        return results[f"upsert:{day}" if by_day else "upsert"]

    for loss in found.superseded:
        result_of(loss[1])["superseded"].append(loss)
    for (id, text), count in found.duplicates.items():
        result_of(text)["duplicates"].append((id, text, count))
    jobs = [(file.stored, files.shapes[file], found.twins[file.id]) for file in ordered if file.id in found.twins]
    for twins in resolution.run(partial(_unequal_twins, Preparer.of(files), upsert), jobs):
        for day, *twin in twins:
            result_of(day)["twins"].append(twin)
    return {slot: dict(result) for slot, result in results.items()}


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
