"""The rules of `append`: rows of two files both count, or one replaces the other, only on proof or on an answer.

Files are taken in order. Each is settled against the earlier ones that still supply rows in its span.
"""

from collections.abc import Sequence
from datetime import timedelta

from bundlekit.files.file import File
from bundlekit.merging import legacy
from bundlekit.merging.downloads import account_replies, settle_downloads
from bundlekit.merging.figure_overlaps import FigureOverlap
from bundlekit.merging.pairs import Pair
from bundlekit.merging.pending import settle_pending
from bundlekit.merging.questions import Overlap
from bundlekit.merging.renamed_accounts import settle_renamed_accounts
from bundlekit.merging.requests import drop_requested, is_requested
from bundlekit.merging.resolution import Resolution
from bundlekit.merging.shared_ids import related_days
from bundlekit.merging.sheets import Sheets
from bundlekit.merging.spans import DayIndex, Span, keeps_to_its_range, span_of
from bundlekit.merging.transaction_overlaps import TransactionOverlap
from bundlekit.merging.transactions import has_transactions


def settle_appended(resolution: Resolution) -> None:
    drop_requested(resolution)
    replies = account_replies(resolution.chosen)
    others = (file for file in resolution.chosen if file not in replies)
    _settle_in_order(resolution, [file for file in others if resolution.kept[file] or not file.stored.rows])
    settle_pending(resolution)
    settle_renamed_accounts(resolution)
    settle_downloads(resolution, replies)


def _settle_in_order(resolution: Resolution, files: Sequence[File]) -> None:
    settled = legacy.settle_by_days(resolution, files)
    related = related_days(resolution, [file for file in files if has_transactions(file)])
    resolution.accounts.separate_continued()
    index, sheets = DayIndex(files), Sheets(resolution)
    for newer in files:
        span = span_of(newer)
        overlaps: list[Overlap] = []
        for older in dict.fromkeys([*index.meeting(span.first, span.last), *related.get(newer, ())]):
            if older in settled and newer in settled:
                continue
            spans = _spans(older, newer)
            shared = spans[0].shared_with(spans[1])
            if not (has_transactions(older) and has_transactions(newer)):
                overlaps += [FigureOverlap(Pair(resolution, older, newer, shared))] if shared else []
            elif older in related.get(newer, ()) and (shared or not (is_requested(older) and is_requested(newer))):
                pair = Pair(resolution, older, newer, shared or Span(span.first, span.first - timedelta(1)))
                overlaps.append(TransactionOverlap(pair, spans, related[newer][older]))
        if not (newer.dated or newer in settled):
            overlaps += sheets.add(newer, [overlap.pair.older for overlap in overlaps])
        if overlaps:
            _settle(resolution, overlaps, index)
        resolution.accounts.remember(newer)
        index.add(newer, span.first, span.last)


def _spans(older: File, newer: File) -> tuple[Span, Span]:
    as_stated = keeps_to_its_range(older) and keeps_to_its_range(newer)
    return span_of(older, as_stated=as_stated), span_of(newer, as_stated=as_stated)


def _settle(resolution: Resolution, overlaps: Sequence[Overlap], index: DayIndex) -> None:
    """Settle one file against earlier ones. What shows its account comes first, since the rest follows."""
    answered = [(overlap, answer) for overlap in overlaps if (answer := overlap.pair.answer())]
    for overlap, answer in sorted(answered, key=lambda both: both[1].kind == "both"):
        overlap.settle(str(answer.kind), answer.details)
    unanswered = [overlap for overlap in overlaps if not overlap.pair.answer()]
    waiting = [overlap for overlap in unanswered if overlap.needs_account]
    remaining = [overlap for overlap in unanswered if overlap in waiting or not overlap.settle_by_proof()]
    accounts, carried = resolution.accounts, [(overlap, overlap.carried_answer()) for overlap in remaining]
    evident = [(one, kind) for one, kind in carried if kind and not accounts.apart(one.pair.older, one.pair.newer)]
    # A file that looks like a re-export of two accounts at once is no evident case.
    if not any(accounts.apart(one.pair.older, other.pair.older) for one, _ in evident for other, _ in evident):
        for overlap, kind in evident:
            overlap.settle(kind, {})
            remaining.remove(overlap)
    replaced = [one for one, _ in (*answered, *evident) if one.is_of_one_account]
    for overlap in sorted(remaining, key=lambda overlap: overlap.distance):
        pair, known = overlap.pair, accounts.apart(overlap.pair.older, overlap.pair.newer)
        if known and overlap.is_as_separate_as(known) and not any(map(overlap.may_be_combined_with, replaced)):
            overlap.settle("both", {}, is_answer=False)
        elif overlap.is_of_one_account and overlap.changes_no_row:
            overlap.settle("newer", {})
        elif overlap.is_open and not (overlap in waiting and overlap.settle_by_proof()):
            overlap.leave_open()
            index.remove(pair.older, index.days(pair.span.first, pair.span.last))
    for overlap in overlaps:
        older, span = overlap.pair.older, overlap.pair.span
        if older.dated:
            gone = (day for day in index.days(span.first, span.last) if day not in resolution.kept[older])
            index.remove(older, [day for day in gone if day in older.days])
