"""Writes the rows of a fetch into the one Parquet file that becomes the bundle's original."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl
from polars.io.plugins import register_io_source

from bundlekit.bundling.joining import Job, Joined, Layout, join
from bundlekit.context.context import Context
from bundlekit.store import BlobStore
from bundlekit.values.frames import DAY, DTYPES, MATCHED


def write_file(context: Context, jobs: Sequence[Job], layout: Layout, label: str) -> tuple[list[Joined], str]:
    """Return each job's counts, without its rows, and the file's hash."""
    blobs, workers = context.store.blobs, context.workers
    if workers.remote and jobs:
        stored = list(workers.map(_join_and_store, jobs, label))
        (hash,) = workers.map(partial(_concatenate, blobs), [[key for _, key in stored]], label)
        return [part for part, _ in stored], hash
    return _streamed(blobs, workers.map(join, jobs, label), layout)


def _join_and_store(job: Job) -> tuple[Joined, str]:
    part, key = join(job), job.batch.blobs.new_key("scratch")
    job.batch.blobs.put(key, part.rows)
    return _counts_only(part), key


def _concatenate(blobs: BlobStore, keys: Sequence[str]) -> str:
    blobs.scan(keys).sink_parquet(draft := blobs.draft(), compression="snappy")
    return blobs.keep_draft(draft)


def _streamed(blobs: BlobStore, results: Iterator[Joined], layout: Layout) -> tuple[list[Joined], str]:
    schema = {name: DTYPES[kind] for name, kind in layout.columns.items()}
    schema |= {} if layout.date_key else {MATCHED: pl.Date(), DAY: pl.Date()}
    parts: list[Joined] = []
    failures: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        # Polars would hide the type of an error that passed through it.
        try:
            for part in results:
                parts.append(_counts_only(part))
                yield part.rows
        except Exception as error:
            failures.append(error)

    register_io_source(source, schema=schema).sink_parquet(draft := blobs.draft(), compression="snappy")
    for failure in failures:
        raise failure
    return parts, blobs.keep_draft(draft)


def _counts_only(part: Joined) -> Joined:
    return replace(part, rows=pl.DataFrame())
