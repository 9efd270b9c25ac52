"""One fetch of a bundle, and its explanation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import combinations

import polars as pl

from bundlekit.bundling.joining import Job, Joined, Layout, raw_columns
from bundlekit.bundling.matching import Member, source_stamp
from bundlekit.bundling.output import write_file
from bundlekit.bundling.result import FetchResult, MemberResult
from bundlekit.context.context import Context, listed
from bundlekit.errors import BundleError, UsageError
from bundlekit.files.extracts import extract_name, extracts_of
from bundlekit.files.file import label_for
from bundlekit.files.file_set import FileSet
from bundlekit.output.display import counted
from bundlekit.settings.fields import DT_DATASOURCE, DT_DATASTREAM, FieldType
from bundlekit.settings.models import BundleSettings
from bundlekit.settings.relations import leaves
from bundlekit.store import Fetched, StoredFile
from bundlekit.values.days import Range, days_of, span, spans
from bundlekit.values.frames import DAY, MATCHED
from bundlekit.workers.local import watching

_EXPLANATION = {
    "datastream": pl.String,
    "extract": pl.String,
    "file": pl.String,
    "created_date": pl.Date,
    "scheduled_date": pl.Date,
    "rows": pl.Int64,
    "matched": pl.Boolean,
    "reason": pl.String,
}


def _bundle_of(context: Context, name: str) -> BundleSettings:
    bundle = context.written(name).bundle
    if not bundle:
        raise UsageError(f"{name} is not a bundle. Give it `bundle.datastreams`, or use process() and table().")
    return bundle


def explain(context: Context, name: str, asked: Range) -> pl.DataFrame:
    bundle, rows = _bundle_of(context, name), []
    with context.store.writing():
        for member in (Member(context, stream, bundle, asked, strict=False) for stream in bundle.datastreams):
            for extract, day in zip(member.extracts, member.days, strict=True):
                facts = (extract.name, extract.file.label, extract.file.created_date, extract.scheduled_date)
                rows.append((member.name, *facts, extract.rows, *member.reason(extract, day)))
    return pl.DataFrame(rows, schema=_EXPLANATION, orient="row")


def fetch(context: Context, name: str, asked: Range) -> FetchResult:
    bundle = _bundle_of(context, name)
    with context.store.writing():
        members = [Member(context, stream, bundle, asked, strict=True) for stream in bundle.datastreams]
        for member in members:
            _check(name, member, bundle)
        _check_paths(context, name, members)
        if not any(member.wanted or member.matches for member in members):
            raise _nothing_matches(name, members, asked)
        layout = _layout(name, members, bundle)
        jobs = [job for member in members for job in _jobs(member, layout)]
        parts, hash = write_file(context, jobs, layout, f"Fetching {name}")
        if not any(member.matches for member in members):
            raise _nothing_matches(name, members, asked)
        file = _store(
            context, name, asked, _fetched(bundle, asked, members, layout, parts), hash, _zone(context, members)
        )
        with watching(None):
            extracts = [extract.name for extract in extracts_of(FileSet(context, name)) if extract.file.id == file.id]
    results = [
        _summary(member, asked, [part for job, part in zip(jobs, parts, strict=True) if job.datastream == member.name])
        for member in members
    ]
    notes = [note for member in members for note in _notes(context, member)]
    return FetchResult(context.store.blobs, context.settings.timezone, name, *asked, file, extracts, results, notes)


def last_fetch(context: Context, name: str) -> pl.LazyFrame:
    files = [file for file in context.store.catalog.files(name) if file.status != "Deleted"]
    if not files:
        raise UsageError(f"{name} has not been fetched yet. Give a start and an end.", datastream=name)
    return context.store.blobs.scan([context.store.blobs.original(files[-1].hash)]).drop(DAY, MATCHED, strict=False)


def _nothing_matches(name: str, members: Sequence[Member], asked: Range) -> BundleError:
    reasons = " ".join(member.why_nothing() for member in members)
    return BundleError(
        f"{name}: no extract matches {span(*asked)}. {reasons} explain() lists them all.", datastream=name
    )


def _check(name: str, member: Member, bundle: BundleSettings) -> None:
    feed, standing = member.feed, member.standing
    if bundle.apply_mapping:
        unmapped = [file for file in member.wanted if not file.converter.mapped]
        if unmapped or not (feed.rules.mapped or feed.settings.bundle):
            raise BundleError(
                f"{name}: its member {member.name} has no mapping. Give it one (suggest_mapping() proposes one), "
                "or set `apply_mapping: false` to bundle the columns as they are.",
                datastream=member.name,
            )
        for file in member.wanted:
            feed.check(file)
    for file in member.wanted:
        if file.id in standing.refusals:
            raise standing.refusals[file.id]
    for _, question in standing.clashes():
        raise question


def _check_paths(context: Context, name: str, members: Sequence[Member]) -> None:
    """Refuse to take a datastream's day both directly and through an inner bundle, or through two of them."""
    reached = [(member, leaves(context.settings, member.name)) for member in members]
    for (first, ours), (second, theirs) in combinations(reached, 2):
        if (shared := ours & theirs) and (days := first.covered & second.covered):
            raise BundleError(
                f"{name} takes {min(shared)} through both {first.name} and {second.name}, so {spans(days)} would "
                "count twice. Take it out of one of them.",
                datastream=name,
            )


def _layout(name: str, members: Sequence[Member], bundle: BundleSettings) -> Layout:
    columns: dict[str, FieldType] = {}
    if not bundle.apply_mapping:
        conversions = {file.converter: None for member in members for file in member.wanted}
        columns = {column.name: "text" for one in conversions for column in raw_columns(one)}
        for reserved in columns.keys() & {DAY, MATCHED}:
            raise BundleError(f"{name}: the column name {reserved} is reserved. Map that column to a field instead.")
        return Layout(columns, False, None)
    for member in members:
        for conversion in {file.converter: None for file in member.wanted}:
            for column in conversion.columns:
                if columns.setdefault(column.name, column.type) != column.type:
                    raise BundleError(
                        f"{name}: the field {column.name} has had two types, {columns[column.name]} and {column.type}. "
                        "Fetch the bundles among its members again.",
                        field=column.name,
                    )
        # A member that has nothing in this range still gives its columns, so that every fetch has the same ones.
        for idle in {file.conversion: None for file in member.feed.live if file.stored.rows}:
            for column in idle.columns if idle and idle.mapped else ():
                columns.setdefault(column.name, column.type)
    fields = {field: kind for field, kind in columns.items() if field not in (DT_DATASTREAM, DT_DATASOURCE)}
    plain = all(
        extract.days - {None} <= {day} and extract.file.converter.date_key == "date"
        for member in members
        for extract, day in member.matches
    )
    marks: dict[str, FieldType] = {DT_DATASTREAM: "text", DT_DATASOURCE: "text"}
    return Layout(fields | marks, True, "date" if plain and "date" in fields else None)


def _jobs(member: Member, layout: Layout) -> Iterator[Job]:
    settings = member.feed.settings
    places: dict[int, list[tuple[int, date | None, date, date]]] = {}
    for extract, matched in () if layout.date_key else member.matches:
        file = extract.file
        places.setdefault(file.id, []).extend((file.id, day, day or file.range[0], matched) for day in extract.days)
    for batch in member.standing.batches(member.wanted):
        files = {piece.file: member.standing.files[piece.file].label for piece in batch.slices}
        own = [place for file in files for place in places.get(file, ())]
        yield Job(layout, batch, member.name, settings.datasource or member.name, settings.errors == "skip", files, own)


def _fetched(
    bundle: BundleSettings, asked: Range, members: Sequence[Member], layout: Layout, parts: Sequence[Joined]
) -> Fetched:
    counts: Counter[tuple[date, date]] = Counter()
    for matched, day, rows in (count for part in parts for count in part.counts):
        counts[matched, day] += rows
    return Fetched(
        columns=dict(layout.columns),
        mapped=layout.mapped,
        concatenated=bundle.concatenate,
        by_created_date=bundle.match == "created_date",
        date_key=layout.date_key,
        counts=sorted((matched, day, rows) for (matched, day), rows in counts.items()),
        sources={member.name: source_stamp(member.feed, asked) for member in members},
    )


def _zone(context: Context, members: Sequence[Member]) -> str | None:
    """Return the zone that gave the rows their days, if any have theirs from a timestamp."""
    keys = (one.column(one.date_key or "") for member in members for one in {file.converter for file in member.wanted})
    return context.settings.timezone if any(key and key.type == "timestamp" for key in keys) else None


def _store(context: Context, name: str, asked: Range, fetched: Fetched, hash: str, zone: str | None) -> StoredFile:
    catalog, blobs = context.store.catalog, context.store.blobs
    state, id = catalog.register(name), catalog.next_file_id()
    file_name = extract_name(name, asked[0], state.id).removesuffix(".csv") + ".parquet"
    file = StoredFile(
        id=id,
        name=file_name,
        label=label_for(file_name, id, any(other.name == file_name for other in catalog.files(name))),
        hash=hash,
        size=blobs.size(blobs.original(hash)),
        origin="bundle",
        created=datetime.now(UTC),
        call=id,
        start=asked[0],
        end=asked[1],
        zone=zone,
        fetched=fetched,
    )
    catalog.save(state, [file], log=("fetch", f"fetched {counted(file.rows, 'row')} for {span(*asked)}."))
    return file


def _summary(member: Member, asked: Range, parts: Sequence[Joined]) -> MemberResult:
    return MemberResult(
        name=member.name,
        extracts=[extract.name for extract, _ in member.matches],
        files=[file.id for file in member.wanted],
        rows=sum(rows for part in parts for _, _, rows in part.counts),
        filtered=sum(part.filtered for part in parts),
        duplicates=sum(part.duplicates for part in parts),
        errors=sum(part.errors for part in parts),
        missing_days=[day for day in days_of(*asked) if day not in member.covered],
    )


def _notes(context: Context, member: Member) -> Iterator[str]:
    if outside := member.reaching_outside():
        yield f"{member.name} has matched extracts that reach outside the range: {listed(outside, 3)}."
    if unmatched := member.passed_over():
        yield f"{member.name} has extracts with days in the range that didn't match: {listed(unmatched, 3)}."
    fetches = [(file.range, file.stored.fetched.sources) for file in member.wanted if file.stored.fetched]
    feeds = {
        name: FileSet(context, name)
        for _, sources in fetches
        for name in sources
        if name in context.settings.datastreams
    }
    changed = {
        name
        for asked, sources in fetches
        for name in feeds.keys() & sources
        if sources[name] != source_stamp(feeds[name], asked)
    }
    if changed:
        yield f"{listed(sorted(changed))} changed after {member.name} was fetched. Fetch {member.name} again for that."
