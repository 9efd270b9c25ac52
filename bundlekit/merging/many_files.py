"""Compares each file with some earlier ones, many files in a step, and remembers the outcome for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from bundlekit.files.batches import Batch, split
from bundlekit.files.file import File
from bundlekit.merging.pairs import STEP_ROWS
from bundlekit.merging.resolution import Resolution
from bundlekit.values.fingerprints import fingerprint

Job = tuple[list[Batch], list[tuple[int, int]]]
"""All rows of some files, filtered ones too, and the ids of each older and newer file to compare."""


def found_by_file(
    resolution: Resolution,
    earlier: Mapping[File, Sequence[File]],
    slot: str,
    step: Callable[[Job], Mapping[int, list[Any]]],
) -> dict[File, list[Any]]:
    """The step returns plain data by the id of the newer file, and may leave out those of which it found nothing."""
    files = {one for file, near in earlier.items() for one in (file, *near)}
    own = {file: f"{file.id}:{file.typed.stored.fingerprint}" for file in files}
    keys = {file: fingerprint(own[file], [own[one] for one in near]) for file, near in earlier.items()}
    found = {file: resolution.cache.get(f"{file.id}:{slot}", key) for file, key in keys.items()}
    if new := {file: near for file, near in earlier.items() if found[file] is None}:
        jobs = list(_jobs(resolution, new))
        for (_, some), by_id in zip(jobs, resolution.run(step, [job for job, _ in jobs]), strict=True):
            for file in some:
                found[file] = by_id.get(file.id, [])
                resolution.cache.put(f"{file.id}:{slot}", keys[file], found[file])
    return found


def _jobs(resolution: Resolution, earlier: Mapping[File, Sequence[File]]) -> Iterator[tuple[Job, list[File]]]:
    """Yield each job with the newer files that it is about."""
    files: set[File] = set()
    newer: list[File] = []
    rows = 0
    for at, (file, near) in enumerate(earlier.items(), 1):
        rows += sum(one.stored.rows for one in (*near, file) if one not in files)
        files.update((*near, file))
        newer.append(file)
        if rows > STEP_ROWS // 2 or at == len(earlier):
            pairs = [(older.id, one.id) for one in newer for older in earlier[one]]
            yield (list(_batches(resolution, sorted(files, key=lambda one: one.id))), pairs), newer
            files, newer, rows = set(), [], 0


def _batches(resolution: Resolution, files: Sequence[File]) -> Iterator[Batch]:
    for conversion, alike in groupby(
        (one for one in files if one.typed.stored.extents), lambda one: one.typed.conversion
    ):
        if slices := [piece for one in alike for piece in one.typed.slices(one.id, one.days, with_dropped=True)]:
            yield from split(Batch(resolution.files.context.store.blobs, conversion.columns, tuple(slices)))
