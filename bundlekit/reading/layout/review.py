"""A second look at the classified rows: what the file proves to be a total or a balance, and what stays in doubt."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Final

from bundlekit.reading.cells import is_void, kind_of
from bundlekit.reading.layout.balances import balance_label
from bundlekit.reading.layout.candidates import Candidate
from bundlekit.reading.layout.classify import BALANCE_ROW, TOTAL, Classification
from bundlekit.reading.layout.labels import is_platform_total, names_balance
from bundlekit.reading.layout.totals import TotalComparison

_BEYOND_CHANCE: Final = 4
"""So many digits of a row don't agree with the sum of other rows by chance."""


def review(classification: Classification, subtotals: Collection[int], passed: int) -> list[list[Candidate]]:
    """Correct the classification, and return the groups of rows that may or may not be totals.

    `subtotals` are rows that equal the rows beside them. The rows before `passed` have been handed on as data.
    """
    reasons, candidates = classification.reasons, classification.candidates
    reasons |= dict.fromkeys(_balances(classification), BALANCE_ROW)
    reasons |= dict.fromkeys(_footer_totals(classification), TOTAL)
    unlabelled = [each for each in classification.kept if each.row in subtotals and not each.label]
    reasons |= {each.row: TOTAL for each in unlabelled if each.lacks_date and each.nameless}
    doubtful = {each.row for each in unlabelled if each.row not in reasons}
    for candidate in candidates:
        comparison = classification.by_sums.get(candidate.row)
        if comparison and not _is_evident(candidate, comparison):
            del reasons[candidate.row]
            doubtful.add(candidate.row)
    doubtful |= _like_totals(classification, doubtful)
    groups: defaultdict[object, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        early = candidate.row < passed and reasons.pop(candidate.row, "") != ""
        if early or candidate.row in doubtful:
            groups[candidate.label_text, *(is_void(candidate.cells[at]) for at in candidate.layout.labels)].append(
                candidate
            )
    unsettled = _unsettled(classification, list(groups.values()), passed)
    # In a ledger an opening balance is a booking, and in a statement it is none.
    asked = {each.row for group in unsettled for each in group}
    balances = [each for each in classification.kept if each.row not in asked and balance_label(each.cells) is not None]
    return [*unsettled, balances] if balances else unsettled


def _balances(classification: Classification) -> list[int]:
    """Return the balance rows that come in pairs or have no amount. An opening balance alone may be a booking."""
    found = [(each, side) for each in classification.candidates if (side := balance_label(each.cells)) is not None]
    sides = [side for _, side in found]
    paired = len(sides) % 2 == 0 and all(a != b for a, b in zip(sides[::2], sides[1::2], strict=True))
    return [
        each.row
        for each, opening in found
        if each.row not in classification.reasons
        and (paired or not any(each.stated) or each.lacks_date or each.misplaced or (sides == [False] and not opening))
    ]


def _footer_totals(classification: Classification) -> list[int]:
    """Return the rows such as `Total: Brand` that use a platform's own words, or stand among the closing totals."""
    rows, in_footer = [], False
    for each in classification.candidates:
        if classification.reasons.get(each.row) == TOTAL:
            in_footer = each.before.rows == classification.plain.rows
            continue
        scoped = each.label and each.label.strength == "scoped" and each.row not in classification.reasons
        if scoped and (is_platform_total(each.label_text or "") or (in_footer and not each.dated)):
            rows.append(each.row)
    return rows


def _is_evident(candidate: Candidate, comparison: TotalComparison) -> bool:
    """Return whether a row that adds up is a total beyond doubt. A row named `--` may equal the others by chance."""
    leads = candidate.dated and candidate.before.rows == 0 and candidate.layout.kinds.count("date") > 1
    if candidate.label or candidate.lacks_date or candidate.misplaced or leads:
        return True
    digits = sum(len((comparison.stated[at] or Decimal(0)).normalize().as_tuple().digits) for at in comparison.agreeing)
    close = 2 * len(comparison.differing) if comparison.is_close else 0
    named = any(text.strip() and is_void(text) for text in map(candidate.cells.__getitem__, candidate.layout.labels))
    return digits + close + candidate.gaps - 1 - 2 * named >= _BEYOND_CHANCE


def _like_totals(classification: Classification, doubtful: set[int]) -> set[int]:
    """Return the data rows that have a total's label or no names, and equal all rows or those since the last total."""
    kept = [each for each in classification.kept if each.row not in doubtful]
    data = sum((each.sums for each in kept), classification.plain)
    kept_above = at_last_total = data - data
    rows = set()
    for each in classification.candidates:
        above = each.before + kept_above
        if each.row in doubtful or classification.reasons.get(each.row) == TOTAL:
            at_last_total = above
        elif each.row not in classification.reasons:
            strength = each.label and each.label.strength
            labelled = strength and (strength != "partial" or not each.dated)
            last = each.before.rows == classification.plain.rows
            groups = (above - at_last_total, data - each.sums) if labelled or (each.gaps and each.nameless) else ()
            compared = [TotalComparison.of(each.stated, sums) for sums in groups if sums.rows > 1]
            adds_up = any(one.adds_up and not (one.differing and each.dated) for one in compared)
            if adds_up and doubtful and each.lacks_date and each.nameless:
                classification.reasons[each.row] = TOTAL
            elif adds_up or (strength == "scoped" and last and not each.dated and any(each.stated)):
                rows.add(each.row)
                at_last_total = above
            else:
                kept_above += each.sums
    return rows


def _unsettled(classification: Classification, groups: list[list[Candidate]], passed: int) -> list[list[Candidate]]:
    """Let a grand total or a running balance settle the groups, and return the others."""
    if not groups:
        return []
    data = classification.data
    without = data - sum((each.sums for group in groups for each in group), data - data)
    totals = [each for each in classification.candidates if classification.reasons.get(each.row) == TOTAL]
    states = [any(TotalComparison.of(each.stated, sums).is_equal for each in totals) for sums in (data, without)]
    if states == [True, False]:
        return []
    unsettled = []
    for group in groups:
        is_total = True if states == [False, True] else _leaves_balance(group)
        if is_total and group[0].row >= passed:
            classification.reasons |= {each.row: TOTAL for each in group}
        elif is_total is not False:
            unsettled.append(group)
    return unsettled


def _leaves_balance(group: Sequence[Candidate]) -> bool | None:
    """Return True if none of the rows changes the running balance, False if all do, and else None."""
    layout = group[0].layout
    at = next((at for at in layout.measures if names_balance(layout.columns[at])), None)
    if at is None:
        return None

    def beside(each: Candidate) -> Iterable[str]:
        rows = (each.previous, *each.following[:1])
        return (row[at] for row in rows if at < len(row) and kind_of(row[at]) == "number")

    if all(is_void(each.cells[at]) for each in group):
        return True if any(any(beside(each)) for each in group) else None
    repeats = {each.cells[at] in beside(each) for each in group}
    return repeats.pop() if len(repeats) == 1 else None
