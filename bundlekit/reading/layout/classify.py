"""Deciding which candidate rows are left out, and comparing a grand total with the rows that stay."""

from collections import defaultdict
from dataclasses import dataclass, field

from bundlekit.errors import ReadError, Remedy
from bundlekit.reading.cells import is_void
from bundlekit.reading.layout.candidates import Candidate
from bundlekit.reading.layout.header import filled
from bundlekit.reading.layout.labels import MARGIN, Label, label_in
from bundlekit.reading.layout.notes import NOTE, dated_balances, starts_table, why_left_out
from bundlekit.reading.layout.totals import Sums, TotalComparison

TOTAL = "total"
BALANCE_ROW = "balance"
_MAYBE = "a total if it adds up"
_SIGNS_OF_A_TOTAL = 4


@dataclass
class Classification:
    candidates: list[Candidate]
    plain: Sums
    """The rows that are no candidates."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Why each row that is not data is left out."""
    by_sums: dict[int, TotalComparison] = field(default_factory=dict)
    """The rows that are totals only because they add up."""
    end: int | None = None
    """The row at which another table starts."""

    @property
    def kept(self) -> list[Candidate]:
        return [each for each in self.candidates if each.row not in self.reasons]

    @property
    def data(self) -> Sums:
        return sum((each.sums for each in self.kept), self.plain)

    def check_flaws(self) -> None:
        """Refuse a data row that doesn't fit the header."""
        if flawed := {candidate.row: candidate.flaw for candidate in self.kept if candidate.flaw}:
            first, *others = flawed
            more = f" Other rows that don't fit: {', '.join(map(str, others[:10]))}{', ...' * (len(others) > 10)}."
            raise ReadError(flawed[first].message + more * bool(others), row=first, rows=tuple(flawed))

    def leave_out_flawed(self) -> None:
        self.reasons |= {candidate.row: "it doesn't fit the header" for candidate in self.kept if candidate.flaw}

    def grand_total(self) -> tuple[Candidate, TotalComparison] | None:
        """Return the total that covers all data rows, compared with them."""
        data = self.data
        totals = [each for each in self.candidates if self.reasons.get(each.row) == TOTAL]
        compared = [(each, TotalComparison.of(each.stated, data, rounding=True)) for each in totals if any(each.stated)]
        if not compared:
            return None
        total, best = max(reversed(compared), key=lambda pair: (-len(pair[1].differing), sum(pair[0].sums.values)))
        together = TotalComparison.of(sum((each.sums for each in totals), data - data).values, data)
        # Subtotals that cover all rows between them are no grand total that differs.
        covered = len(totals) > 1 and not together.differing
        return None if best.differing and (covered or self._is_subtotal(total)) else (total, best)

    def _is_subtotal(self, total: Candidate) -> bool:
        """Return whether a total equals the rows since the one before it, and those are not all rows."""
        kept = at_last_total = self.plain - self.plain
        for each in self.candidates:
            if each is total:
                break
            if each.row not in self.reasons:
                kept += each.sums
            elif self.reasons[each.row] == TOTAL:
                at_last_total = each.before + kept
        group = total.before + kept - at_last_total
        among_rows = 0 < total.before.rows < self.plain.rows
        return among_rows or (group.rows < self.data.rows and TotalComparison.of(total.stated, group).adds_up)


def classify(candidates: list[Candidate], plain: Sums, *, header_given: bool) -> Classification:
    """Go through a file's candidates in order. `plain` sums all other rows."""
    classification = Classification(candidates, plain)
    reasons = classification.reasons
    notes: list[Candidate] = []
    for index, candidate in enumerate(candidates):
        apart = candidate.after_blank or reasons.get(candidate.row - 1, _MAYBE) != _MAYBE
        last = candidate.before.rows == plain.rows
        if notes and notes[-1].before.rows < candidate.before.rows:
            notes.clear()
        if starts_table(candidate, notes, apart=apart):
            if not header_given:
                raise _second_table(candidate)
            classification.end, plain, candidates = candidate.row, candidate.before, candidates[:index]
            classification.candidates, classification.plain = candidates, plain
            reasons |= dict.fromkeys(_title_rows(candidates, plain), NOTE)
            break
        if reason := why_left_out(candidate, apart=apart, last=last) or _total(candidate, last):
            reasons[candidate.row] = reason
        if reason == NOTE:
            notes.append(candidate)
        elif reason:
            notes.clear()
    reasons |= dict.fromkeys(dated_balances(candidates), BALANCE_ROW)
    reasons |= dict.fromkeys(_margins(candidates, plain, reasons), TOTAL)
    reasons |= dict.fromkeys(_daily_totals(candidates, plain, reasons), TOTAL)
    classification.by_sums = _add_up(candidates, plain, reasons)
    return classification


def _second_table(start: Candidate) -> ReadError:
    return ReadError(
        f"a second table starts in row {start.row}.",
        Remedy(
            "Save each as a file of its own, or read one of them",
            "read.header_row",
            choices=(start.layout.header_row, start.row),
        ),
        row=start.row,
    )


def _title_rows(candidates: list[Candidate], plain: Sums) -> list[int]:
    """Return the lines of text between a table's last row and the next table."""
    rows = []
    for candidate in reversed(candidates):
        if len(candidate.texts) > 1 or candidate.before.rows < plain.rows or candidate.dated:
            break
        rows.append(candidate.row)
    return rows


def _total(candidate: Candidate, last: bool) -> str | None:
    if (candidate.flaw and candidate.flaw.cut_off) or len(candidate.cells) == 1:
        return None
    if candidate.label:
        return (
            _dated_total(candidate, candidate.label)
            if candidate.dated
            else _undated_total(candidate, candidate.label, last)
        )
    if candidate.flaw:
        # GA4 writes "Grand total" in a cell beyond the last column.
        beyond = label_in(candidate.raw)
        return TOTAL if beyond and beyond.strength != "partial" and not candidate.dated else None
    return _MAYBE if candidate.gaps and candidate.nameless and any(candidate.stated) else None


def _dated_total(candidate: Candidate, label: Label) -> str | None:
    """A row with a date is data whatever its name, unless a platform's own words or the sums say otherwise."""
    if label.strength == "certain" or (label.strength == "grand" and candidate.gaps and candidate.only_label):
        return TOTAL
    return _MAYBE if label.strength == "grand" or (label.strength != "partial" and candidate.gaps) else None


def _margins(candidates: list[Candidate], plain: Sums, reasons: dict[int, str]) -> list[int]:
    """Return the rows that say All in the same columns, and together equal the rows that don't say it."""
    groups: defaultdict[tuple[int, ...], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        if candidate.margins and not candidate.flaw and reasons.get(candidate.row, _MAYBE) == _MAYBE:
            groups[candidate.margins].append(candidate)
        elif candidate.row not in reasons:
            plain += candidate.sums

    beside = (row for group in groups.values() for each in group for row in (each.previous, *each.following))
    varying = {at for row in beside for at, text in enumerate(row) if text != MARGIN}
    margins = (group for columns, group in groups.items() if varying.intersection(columns))
    return [each.row for group in margins if _equal_together(group, plain) for each in group]


def _equal_together(group: list[Candidate], others: Sums) -> bool:
    together = TotalComparison.of(sum((each.sums for each in group), others - others).values, others)
    return others.rows > len(group) and together.adds_up and not together.differing


def _daily_totals(candidates: list[Candidate], plain: Sums, reasons: dict[int, str]) -> list[int]:
    """Return the dated rows whose label is that of a total without a date, or which together equal all other rows."""
    known = set()
    groups: defaultdict[str | None, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        reason, strength = reasons.get(candidate.row), candidate.label and candidate.label.strength
        if candidate.dated and strength not in (None, "partial") and not candidate.flaw:
            groups[candidate.label_text].append(candidate)
        elif reason is None:
            plain += candidate.sums
        elif reason in (TOTAL, _MAYBE) and strength == "scoped":
            known.add(candidate.label_text)

    def adds_up(group: list[Candidate]) -> bool:
        beside = all(each.shares_date(each.previous, *each.following[:1]) for each in group)
        return beside and _equal_together(group, plain)

    return [each.row for label, group in groups.items() if label in known or adds_up(group) for each in group]


def _undated_total(candidate: Candidate, label: Label, last: bool) -> str | None:
    layout, cells = candidate.layout, candidate.cells
    misplaced = layout.kinds[label.position] not in ("text", "empty")
    if label.strength == "certain" or (misplaced and (label.strength != "partial" or candidate.nameless)):
        return TOTAL
    if not layout.measures:
        return TOTAL if label.strength == "grand" and not candidate.following else None
    if label.strength == "partial":
        group = candidate.previous[label.position].strip() if candidate.previous else ""
        closes_group = group and group in cells[label.position] and not label_in([group])
        return TOTAL if closes_group and candidate.gaps else _MAYBE
    leads = all(map(is_void, cells[: label.position]))
    if label.strength == "grand" and (leads or candidate.only_label or candidate.gaps):
        return TOTAL
    data_follows = any(
        filled(row) > 1 and not label_in(row) and len(row) == len(cells) and layout.fits(row)
        for row in candidate.following[:1]
    )
    if label.strength == "bare" and _may_be_a_name(candidate, last):
        return _MAYBE
    return TOTAL if (leads and candidate.gaps) or (candidate.only_label and last and not data_follows) else _MAYBE


def _may_be_a_name(candidate: Candidate, last: bool) -> bool:
    """A customer may be called Total: in a row that continues a day, or one far too small for even a wrong sum."""
    if candidate.gaps:
        return candidate.gaps == candidate.lacks_date and candidate.before.rows > 0 and not last
    pairs = zip(candidate.sums.values, candidate.before.values, strict=True)
    return any(candidate.stated) and candidate.before.rows > 1 and all(0 <= 2 * own < summed for own, summed in pairs)


def _add_up(candidates: list[Candidate], plain: Sums, reasons: dict[int, str]) -> dict[int, TotalComparison]:
    """Settle the rows that are totals if they equal all rows, or those since the last total. Return those that do."""
    totals = {}
    sure = sum((candidate.sums for candidate in candidates if candidate.row not in reasons), plain)
    with_maybes = sum((candidate.sums for candidate in candidates if reasons.get(candidate.row) == _MAYBE), sure)
    cleared = at_last_total = plain - plain
    for candidate in candidates:
        above = candidate.before + cleared
        if reasons.get(candidate.row) == _MAYBE:
            at_edge = above.rows == 0 or candidate.before.rows == plain.rows
            groups = [above - at_last_total, *((sure, with_maybes - candidate.sums) if at_edge else ())]
            if equal := [sums for sums in groups if _has_enough_signs(candidate, sums, first=above.rows == 0)]:
                totals[candidate.row] = TotalComparison.of(candidate.stated, equal[0])
                reasons[candidate.row], with_maybes = TOTAL, with_maybes - candidate.sums
            else:
                del reasons[candidate.row]
        if candidate.row not in reasons:
            cleared += candidate.sums
        elif reasons[candidate.row] == TOTAL:
            at_last_total = above
    return totals


def _has_enough_signs(candidate: Candidate, sums: Sums, *, first: bool) -> bool:
    """A data row may equal its neighbours by chance, so a total needs several signs."""
    comparison = TotalComparison.of(candidate.stated, sums)
    lacking = sum(own is None and bool(summed) for own, summed in zip(candidate.stated, sums.values, strict=True))
    like_one_other = sums.rows == 1 and not candidate.nameless
    if candidate.dated and (lacking > len(comparison.agreeing) or like_one_other):
        return False
    if comparison.adds_up:
        signs = min(len(comparison.agreeing), 2)
    elif comparison.is_close and sums.rows > 2:
        signs = min(len(comparison.differing), 2) - 1
    else:
        return False
    signs += min(candidate.gaps, 2) + (sums.rows > 1) + (not candidate.dated)
    if candidate.label:
        signs += 2 if candidate.label.strength != "partial" else -(sums.rows < 3)
    elif candidate.dated:
        # Meta's total stands first, and has the report's first and last day as its rows do.
        days = sum(kind == "date" for kind in candidate.layout.kinds)
        signs += (days > 1) - (days < 2 and not candidate.shares_date(*candidate.following[:1])) if first else -1
    return signs >= _SIGNS_OF_A_TOTAL
