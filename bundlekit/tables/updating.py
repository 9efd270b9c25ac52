"""Process, delete, restore and reprocess: each says which files count, and the table follows."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Literal

from bundlekit.context.context import Context, listed
from bundlekit.errors import BundlekitError, Cancelled, Question, Remedy, StoreError, UsageError, WriteError
from bundlekit.files.file import File, FileRef, find_file
from bundlekit.files.file_set import FileSet
from bundlekit.merging.resolution import TRANSACTION, dimensions
from bundlekit.settings.fields import DATE_TEXT
from bundlekit.store import DataFile, Share, StoredFile, TableState
from bundlekit.tables.changes import Changes, Swap
from bundlekit.tables.inspecting import failed_rows
from bundlekit.tables.parts import Written, write_parts
from bundlekit.tables.planning import Plan
from bundlekit.values.frames import ROW

Action = Literal["process", "delete", "restore", "reprocess"]


def process(context: Context, name: str, *, dry_run: bool) -> Changes:
    with context.store.writing():
        feed = FileSet(context, name)
        waiting = [file for file in feed.live if file.stored.status == "Not processed"]
        return _update("process", feed, waiting, dry_run=dry_run)


def delete(context: Context, name: str, references: Sequence[FileRef], *, dry_run: bool) -> Changes:
    with context.store.writing():
        leaving = [file for file in _found(context, name, references) if file.status != "Deleted"]
        feed = FileSet(context, name, {file.id: False for file in leaving})
        try:
            return _update("delete", feed, dry_run=dry_run)
        except (Cancelled, StoreError):
            raise
        except BundlekitError as error:
            if not leaving or error.changes is not None or any(file.status == "Complete" for file in leaving):
                raise
        # Files that never reached the table can go even while the settings don't fit the others.
        changes = Changes(name, "delete", dry_run, [file.label for file in leaving], {}, {}, Swap(context.store.blobs))
        if not dry_run:
            gone = [file.model_copy(update={"status": "Deleted", "refusal": None}) for file in leaving]
            context.store.catalog.save(context.store.catalog.register(name), gone, log=("delete", changes.log_line))
        return changes


def restore(context: Context, name: str, references: Sequence[FileRef], *, dry_run: bool) -> Changes:
    with context.store.writing():
        files = _found(context, name, references, prefer_deleted=True)
        for file in files:
            if file.purged:
                raise UsageError(f"The data of {file.label} has been freed, so it can't be restored. Collect it again.")
        feed = FileSet(context, name, {file.id: True for file in files})
        return _update(
            "restore", feed, [feed.find(file.id) for file in files if file.status != "Complete"], dry_run=dry_run
        )


def reprocess(context: Context, name: str, references: Sequence[FileRef]) -> Changes:
    with context.store.writing():
        ids = {file.id for file in _found(context, name, references)}
        feed = FileSet(context, name, reread=ids)
        files = [file for file in feed.files if file.id in ids]
        for file in files:
            if not file.live:
                raise UsageError(f"{file.label} is deleted. Restore it instead.", datastream=name, file=file.label)
        return _update("reprocess", feed, [file for file in files if file.stored.status != "Complete"], again=files)


def rebuild(context: Context, name: str, *, dry_run: bool) -> Changes:
    """Write the table anew from the files that are Complete, even if it can't be read."""
    with context.store.writing():
        feed = FileSet(context, name)
        if feed.state and not dry_run:
            context.store.drop_if_unreadable(feed.state)
        complete = [file for file in feed.live if file.stored.status == "Complete"]
        return _update("reprocess", feed, again=complete, dry_run=dry_run, quiet=True)


def is_behind(feed: FileSet) -> bool:
    """Tell whether changed settings have yet to reach the table."""
    return bool(feed.state and Plan(feed, feed.context.store.table(feed.state), (), (), "scratch").parts)


def _found(
    context: Context, name: str, references: Sequence[FileRef], prefer_deleted: bool = False
) -> list[StoredFile]:
    if not references:
        raise UsageError("Name at least one file, by its id or its name.", datastream=name)
    files = context.store.catalog.files(name)
    return list({(file := find_file(name, files, one, prefer_deleted)).id: file for one in references}.values())


def _update(
    action: Action,
    feed: FileSet,
    joining: Collection[File] = (),
    *,
    again: Collection[File] = (),
    dry_run: bool = False,
    quiet: bool = False,
) -> Changes:
    store, state = feed.context.store, feed.state
    if state is None:
        return Changes(feed.name, action, dry_run, [], {}, {}, Swap(store.blobs))
    plan = Plan(feed, store.table(state), joining, again, "scratch" if dry_run else "errors")
    writes = bool(plan.parts) or (plan.rewrites_all and bool(plan.files or state.table))
    written = write_parts(plan, "scratch" if dry_run else plan.table.folder) if writes else Written()
    removed = (
        [key for key in plan.table.keys if plan.rewrites_all or DataFile.part_of(key) in plan.parts] if writes else []
    )
    records = _records(plan, written, again)
    leaving = [file for file in feed.files if not file.live and file.stored.status != "Deleted"]
    changes = Changes(
        feed.name,
        action,
        dry_run,
        files=[file.label for file in leaving or dict.fromkeys([*joining, *again]) if file not in plan.refused],
        refused={file.label: error for file, error in plan.refused.items()},
        failed={file.label: plan.inspections[file].errors for file in _newly_failing(plan)},
        swap=_swap(plan, records, written.files, removed),
    )
    if dry_run:
        return changes.computed()
    log = (action, changes.log_line)
    if writes:
        marker = max(plan.table.marker, state.table.marker if state.table else 0) + 1
        after = TableState(marker=marker, version=plan.table.version + 1, columns=plan.columns, stamp=plan.stamp)
        store.commit(state, plan.table, after, written.files, None if plan.rewrites_all else removed, records, log)
    elif records or (state.table and state.table.stamp != plan.stamp):
        state.table = state.table and state.table.model_copy(update={"stamp": plan.stamp})
        store.catalog.save(state, records, log=log)
    if not quiet:
        _raise_faults(plan, changes)
    return changes


def _records(plan: Plan, written: Written, again: Collection[File]) -> list[StoredFile]:
    """Return the records that change, as they will be."""
    complete, repeated, now, records = set(plan.files), set(again), datetime.now(UTC), []
    for file in plan.feed.files:
        stored, shares = file.stored, dict(plan.shares[file])
        for part in plan.parts.intersection(shares):
            rows, used = written.rows[file.id, part], written.used[file.id, part]
            shares[part] = Share(stamp=shares[part].stamp, rows=rows, used=used)
        after: dict[str, object] = {"shares": shares}
        if file in complete:
            inspection = plan.inspections.get(file)
            fresh = stored.status != "Complete" or inspection != stored.inspection or file in repeated
            after |= {"status": "Complete", "refusal": None, "inspection": inspection}
            after |= {"processed_at": now} if fresh else {}
        elif file in plan.refused:
            after |= {
                "status": "Not processed",
                "refusal": str(plan.refused[file]),
                "inspection": plan.inspections.get(file),
            }
        elif not file.live:
            after |= {"status": "Deleted", "refusal": None, "inspection": None}
        if any(getattr(stored, name) != value for name, value in after.items()):
            records.append(stored.model_copy(update=after))
    return records


def _newly_failing(plan: Plan) -> list[File]:
    """Return the files in which rows fail that didn't before."""
    blobs, failing = plan.feed.context.store.blobs, []
    for file in plan.files:
        now, before = plan.inspections.get(file), file.stored.inspection if file.stored.status == "Complete" else None
        if now and now.errors and now is not before:
            known = [key for key in before.error_keys if blobs.exists(key)] if before else []
            rows = blobs.scan(now.error_keys).select(ROW)
            if not known or rows.join(blobs.scan(known), on=ROW, how="anti").head(1).collect().height:
                failing.append(file)
    return failing


def _swap(plan: Plan, records: Sequence[StoredFile], added: Sequence[DataFile], removed: Sequence[str]) -> Swap:
    before = {file.id: file.stored for file in plan.feed.files}
    after = before | {record.id: record for record in records}
    state = plan.feed.state
    return Swap(
        plan.feed.context.store.blobs,
        stored=plan.table.keys,
        removed=removed,
        added=[file.key for file in added],
        columns_before=state.table.columns if state and state.table else plan.columns,
        columns_after=plan.columns,
        rows_before=sum(share.rows for file in before.values() for share in file.shares.values()),
        rows_after=sum(share.rows for file in after.values() for share in file.shares.values()),
        identity=_identity(plan),
    )


def _identity(plan: Plan) -> list[str]:
    """Return the columns by which a preview takes a new row for a changed old one."""
    write, names = plan.feed.settings.write, {name.casefold(): name for name in plan.columns}
    conversion = plan.standing.suppliers[0].converter if plan.standing.suppliers else None
    if write.strategy.startswith("upsert"):
        keys = [*write.keys, DATE_TEXT] if write.strategy == "upsert_by_date_range" else list(write.keys)
    elif "transactionid" in plan.columns:
        keys = list(TRANSACTION)
    else:
        keys = [DATE_TEXT, *(dimensions(conversion.columns, mapped=conversion.mapped) if conversion else ())]
    return list({names[key.casefold()]: None for key in keys if key.casefold() in names})


def _raise_faults(plan: Plan, changes: Changes) -> None:
    """All that could be applied has been. A question comes first, since an answer may settle the other files too."""
    refusals = sorted(plan.refused.values(), key=lambda error: not isinstance(error, Question))
    failing = [file for file in plan.files if file.label in changes.failed and plan.feed.settings.errors != "skip"]
    sentences = [str(error) for error in refusals[:1]]
    if refusals:
        sentences.append(f"Not processed: {listed(changes.refused)}.")
    if failing:
        others = f" Nor can rows of {listed(file.label for file in failing[1:])}." if failing[1:] else ""
        sentences.append(
            f"{failed_rows(plan.feed.name, failing[0], plan.inspections[failing[0]])}{others} "
            "Any other rows are stored."
        )
    remedies = [Remedy("List the failed ones", call="errors"), Remedy("Or accept them", "errors", "skip")] * bool(
        failing
    )
    if sentences:
        if refusals:
            raise refusals[0].amended(" ".join(sentences[1:]), *remedies, changes=changes)
        raise WriteError(sentences[0], *remedies, datastream=plan.feed.name, file=failing[0].label, changes=changes)
