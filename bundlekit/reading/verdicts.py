"""Deciding which suspect rows are left out, and comparing a grand total with the rows that stay."""

from collections import defaultdict
from dataclasses import dataclass, field

from bundlekit.errors import ReadError
from bundlekit.reading.asides import NOTE, aside, dated_balances, starts_table
from bundlekit.reading.cells import is_void
from bundlekit.reading.header import filled
from bundlekit.reading.labels import MARGIN, Label, label_in
from bundlekit.reading.suspects import Suspect
from bundlekit.reading.totals import Comparison, Sums

_TOTAL = "total"
_MAYBE = "a total if it adds up"
_SIGNS_OF_A_TOTAL = 4


@dataclass
class Verdicts:
    reasons: dict[int, str] = field(default_factory=dict)
    """Why each row that is not data is left out."""
    end: int | None = None
    """The row at which another table starts."""
    grand_total: tuple[int, Comparison] | None = None


def judge(suspects: list[Suspect], plain: Sums, *, header_given: bool) -> Verdicts:
    """Go through a file's suspects in order. `plain` sums the rows that are beyond suspicion."""
    verdicts = Verdicts()
    reasons = verdicts.reasons
    notes: list[Suspect] = []
    for index, suspect in enumerate(suspects):
        apart = suspect.after_blank or reasons.get(suspect.row - 1, _MAYBE) != _MAYBE
        last = suspect.before.rows == plain.rows
        if notes and notes[-1].before.rows < suspect.before.rows:
            notes.clear()
        if starts_table(suspect, notes, apart=apart):
            if not header_given:
                raise _second_table(suspect)
            verdicts.end, plain, suspects = suspect.row, suspect.before, suspects[:index]
            reasons |= dict.fromkeys(_title_rows(suspects, plain), NOTE)
            break
        if reason := aside(suspect, apart=apart, last=last) or _total(suspect, last):
            reasons[suspect.row] = reason
        if reason == NOTE:
            notes.append(suspect)
        elif reason:
            notes.clear()
    reasons |= dict.fromkeys(dated_balances(suspects), "balance")
    reasons |= dict.fromkeys(_margins(suspects, plain, reasons), _TOTAL)
    reasons |= dict.fromkeys(_daily_totals(suspects, plain, reasons), _TOTAL)
    data = _add_up(suspects, plain, reasons)
    for suspect in suspects:
        if suspect.flaw and suspect.row not in reasons:
            raise ReadError(suspect.flaw.message, row=suspect.row)
    verdicts.grand_total = _grand_total([each for each in suspects if reasons.get(each.row) == _TOTAL], data)
    return verdicts


def _second_table(start: Suspect) -> ReadError:
    return ReadError(
        f"a second table starts in row {start.row}. Set read.header_row to"
        f" {start.layout.header_row} or {start.row} to read one of them, or save each as a file of its own.",
        row=start.row,
    )


def _title_rows(suspects: list[Suspect], plain: Sums) -> list[int]:
    """Return the lines of text between a table's last row and the next table."""
    rows = []
    for suspect in reversed(suspects):
        if len(suspect.texts) > 1 or suspect.before.rows < plain.rows or suspect.dated:
            break
        rows.append(suspect.row)
    return rows


def _total(suspect: Suspect, last: bool) -> str | None:
    if (suspect.flaw and suspect.flaw.cut_off) or len(suspect.cells) == 1:
        return None
    if suspect.label:
        return _dated_total(suspect, suspect.label) if suspect.dated else _undated_total(suspect, suspect.label, last)
    if suspect.flaw:
        # GA4 writes "Grand total" in a cell beyond the last column.
        beyond = label_in(suspect.raw)
        return _TOTAL if beyond and beyond.strength != "partial" and not suspect.dated else None
    return _MAYBE if suspect.gaps and suspect.nameless and any(suspect.stated) else None


def _dated_total(suspect: Suspect, label: Label) -> str | None:
    """A row with a date is data whatever its name, unless a platform's own words or the sums say otherwise."""
    if label.strength == "certain" or (label.strength == "grand" and suspect.gaps and suspect.only_label):
        return _TOTAL
    return _MAYBE if label.strength == "grand" or (label.strength != "partial" and suspect.gaps) else None


def _margins(suspects: list[Suspect], plain: Sums, reasons: dict[int, str]) -> list[int]:
    """Return the rows that say All in the same columns, and together equal the rows that don't say it."""
    groups: defaultdict[tuple[int, ...], list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        if suspect.margins and not suspect.flaw and reasons.get(suspect.row, _MAYBE) == _MAYBE:
            groups[suspect.margins].append(suspect)
        elif suspect.row not in reasons:
            plain += suspect.sums

    beside = (row for group in groups.values() for each in group for row in (each.previous, *each.following))
    varying = {at for row in beside for at, text in enumerate(row) if text != MARGIN}
    margins = (group for columns, group in groups.items() if varying.intersection(columns))
    return [each.row for group in margins if _equal_together(group, plain) for each in group]


def _equal_together(group: list[Suspect], others: Sums) -> bool:
    together = Comparison.of(sum((each.sums for each in group), others - others).values, others)
    return others.rows > len(group) and together.adds_up and not together.differing


def _daily_totals(suspects: list[Suspect], plain: Sums, reasons: dict[int, str]) -> list[int]:
    """Return the dated rows whose label is that of a total without a date, or which together equal all other rows."""
    known = set()
    groups: defaultdict[str | None, list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        reason, strength = reasons.get(suspect.row), suspect.label and suspect.label.strength
        if suspect.dated and strength not in (None, "partial") and not suspect.flaw:
            groups[suspect.label_text].append(suspect)
        elif reason is None:
            plain += suspect.sums
        elif reason in (_TOTAL, _MAYBE) and strength == "scoped":
            known.add(suspect.label_text)

    def adds_up(group: list[Suspect]) -> bool:
        beside = all(each.shares_date(each.previous, *each.following[:1]) for each in group)
        return beside and _equal_together(group, plain)

    return [each.row for label, group in groups.items() if label in known or adds_up(group) for each in group]


def _undated_total(suspect: Suspect, label: Label, last: bool) -> str | None:
    layout, cells = suspect.layout, suspect.cells
    misplaced = layout.kinds[label.position] not in ("text", "empty")
    if label.strength == "certain" or (misplaced and (label.strength != "partial" or suspect.nameless)):
        return _TOTAL
    if not layout.measures:
        return _TOTAL if label.strength == "grand" and not suspect.following else None
    if label.strength == "partial":
        group = suspect.previous[label.position].strip() if suspect.previous else ""
        closes_group = group and group in cells[label.position] and not label_in([group])
        return _TOTAL if closes_group and suspect.gaps else _MAYBE
    leads = all(map(is_void, cells[: label.position]))
    if label.strength == "grand" and (leads or suspect.only_label or suspect.gaps):
        return _TOTAL
    data_follows = any(
        filled(row) > 1 and not label_in(row) and len(row) == len(cells) and layout.fits(row)
        for row in suspect.following[:1]
    )
    if label.strength == "bare" and _may_be_a_name(suspect, last):
        return _MAYBE
    return _TOTAL if (leads and suspect.gaps) or (suspect.only_label and last and not data_follows) else _MAYBE


def _may_be_a_name(suspect: Suspect, last: bool) -> bool:
    """A customer may be called Total: in a row that continues a day, or one far too small for even a wrong sum."""
    if suspect.gaps:
        return suspect.gaps == suspect.lacks_date and suspect.before.rows > 0 and not last
    pairs = zip(suspect.sums.values, suspect.before.values, strict=True)
    return any(suspect.stated) and suspect.before.rows > 1 and all(0 <= 2 * own < summed for own, summed in pairs)


def _add_up(suspects: list[Suspect], plain: Sums, reasons: dict[int, str]) -> Sums:
    """Settle the rows that are totals if they equal all rows, or those since the last total. Sum the data rows."""
    sure = sum((suspect.sums for suspect in suspects if suspect.row not in reasons), plain)
    with_maybes = sum((suspect.sums for suspect in suspects if reasons.get(suspect.row) == _MAYBE), sure)
    cleared = at_last_total = plain - plain
    for suspect in suspects:
        above = suspect.before + cleared
        if reasons.get(suspect.row) == _MAYBE:
            at_edge = above.rows == 0 or suspect.before.rows == plain.rows
            groups = [above - at_last_total, *((sure, with_maybes - suspect.sums) if at_edge else ())]
            if any(_convinces(suspect, sums, first=above.rows == 0) for sums in groups):
                reasons[suspect.row], with_maybes = _TOTAL, with_maybes - suspect.sums
            else:
                del reasons[suspect.row]
        if suspect.row not in reasons:
            cleared += suspect.sums
        elif reasons[suspect.row] == _TOTAL:
            at_last_total = above
    return plain + cleared


def _convinces(suspect: Suspect, sums: Sums, *, first: bool) -> bool:
    """A data row may equal its neighbours by chance, so a total needs several signs."""
    comparison = Comparison.of(suspect.stated, sums)
    lacking = sum(own is None and bool(summed) for own, summed in zip(suspect.stated, sums.values, strict=True))
    like_one_other = sums.rows == 1 and not suspect.nameless
    if suspect.dated and (lacking > len(comparison.agreeing) or like_one_other):
        return False
    if comparison.adds_up:
        signs = min(len(comparison.agreeing), 2)
    elif comparison.is_close and sums.rows > 2:
        signs = min(len(comparison.differing), 2) - 1
    else:
        return False
    signs += min(suspect.gaps, 2) + (sums.rows > 1) + (not suspect.dated)
    if suspect.label:
        signs += 2 if suspect.label.strength != "partial" else -(sums.rows < 3)
    elif suspect.dated:
        # Meta's total stands first, and has the report's first and last day as its rows do.
        days = sum(kind == "date" for kind in suspect.layout.kinds)
        signs += (days > 1) - (days < 2 and not suspect.shares_date(*suspect.following[:1])) if first else -1
    return signs >= _SIGNS_OF_A_TOTAL


def _grand_total(totals: list[Suspect], data: Sums) -> tuple[int, Comparison] | None:
    compared = [(total, Comparison.of(total.stated, data)) for total in totals if any(total.stated)]
    if not compared:
        return None
    total, best = max(reversed(compared), key=lambda pair: (-len(pair[1].differing), sum(pair[0].sums.values)))
    together = Comparison.of(sum((each.sums for each in totals), data - data).values, data)
    # Subtotals that cover all rows between them are no grand total that differs.
    return None if best.differing and len(totals) > 1 and not together.differing else (total.row, best)
