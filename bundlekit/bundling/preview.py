"""Shows a fetch as a file, to try a bundle's own filters and mapping on."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bundlekit.bundling.fetches import fetches_of
from bundlekit.bundling.result import scan_pieces
from bundlekit.bundling.rows import bundle_rows
from bundlekit.context.context import Context
from bundlekit.errors import UsageError
from bundlekit.files.file import find_file
from bundlekit.files.preview import FileDetails, FileOrPath, details
from bundlekit.values.days import days_of


def fetch_details(context: Context, name: str, source: FileOrPath, limit: int | None) -> FileDetails:
    """Return what the members give now for the range of a fetch, by default the last, before the bundle's own rules."""
    fetches = fetches_of(context, name)
    if source is None and not (fetches := [fetch for fetch in fetches if fetch.status != "Deleted"]):
        raise UsageError(f"{name} has not been fetched yet. Fetch it first.", datastream=name)
    fetch = (
        fetches[-1] if source is None else find_file(name, fetches, source if isinstance(source, int) else str(source))
    )
    with context.store.writing(), TemporaryDirectory(prefix="bundlekit-") as folder:
        rows = bundle_rows(context.without_rules(name), name, days_of(fetch.start, fetch.end))
        rows.check()
        found = scan_pieces(rows.pieces, rows.columns)
        (found.head(max(limit, 500)) if limit else found).sink_parquet(path := Path(folder, "fetch.parquet"))
        count = sum(piece.rows(day) for piece in rows.pieces for day in piece.days)
        return replace(details(context, name, path, limit), name=fetch.label, rows=count)
