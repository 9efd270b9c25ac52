"""The overlap rules for files of figures, such as ad reports."""

from dataclasses import dataclass
from datetime import date

from bundlekit.errors import Remedy
from bundlekit.files.file import File
from bundlekit.merging import legacy
from bundlekit.merging.accounts import Likeness, are_named_alike, have_other_currencies
from bundlekit.merging.cut_periods import cut_periods, parts_of, short_start
from bundlekit.merging.figure_signs import ESTIMATE, GROWS, STARTS_LATE, FigureSigns
from bundlekit.merging.figures import TOLERANCE, compare_subjects, supersede_counterparts, supersede_subjects
from bundlekit.merging.pairs import Pair
from bundlekit.merging.questions import Asking, Details, Option, Overlap, leave_open
from bundlekit.merging.spans import stated_range
from bundlekit.values.days import span


@dataclass(frozen=True, eq=False)
class FigureOverlap(FigureSigns):
    @property
    def is_open(self) -> bool:
        """Another of the earlier files may have taken the newer's days by now. A filtered one leaves the question."""
        pair, newer = self.pair, self.pair.newer
        own = (one.details for one in newer.answers if one.kind == "older" and one.file_ids[-1] == newer.id)
        lost_by_rows = any(details.get("by_rows") or details.get("by_subjects") for details in own)
        return bool(pair.days(newer)) or not newer.holds & self._days or (lost_by_rows and pair.has_rows(pair.older))

    def settle(self, kind: str, details: Details, *, is_answer: bool = True) -> None:
        pair, accounts = self.pair, self.pair.resolution.accounts
        if kind == "both":
            if is_answer:
                accounts.separate(pair.older, pair.newer, self.likeness)
            return
        accounts.unite(pair.older, pair.newer)
        if self._can_pair_rows(kind, details):
            self._replace(kind, details)
        else:
            self.leave_open()

    def settle_by_proof(self) -> bool:
        pair, older, newer = self.pair, self.pair.older, self.pair.newer
        if pair.scopes is None:
            return True
        if not pair.has_rows(older):
            # The older file says that nothing happened then, which counts only if it is the later export.
            return not (pair.has_rows(newer) and self.was_saved_earlier and older.stored.call != newer.stored.call)
        if older.stored.call == newer.stored.call and not (older.holds & newer.holds or stated_range(newer)):
            return True
        if legacy.are_legacy(pair):
            return "fetched" not in (older.stored.legacy, newer.stored.legacy) or not self.similarity.shared
        found = self.similarity
        if pair.resolution.files.settings.overlap == "keep":
            return bool(found.unequal or not found.shared)
        return (found.other_ids and not self._may_be_another_level) or (
            have_other_currencies(older, newer) and not found.common_ids
        )

    def carried_answer(self) -> str | None:
        pair, found = self.pair, self.similarity
        if not pair.can_cut(pair.older):
            return None
        own = [one for one in pair.newer.answers if one.file_ids[-1] == pair.newer.id and not one.topic]
        kinds = {one.kind for one in own}
        if "older" in kinds:
            is_later = (
                pair.older.stored.modified >= pair.newer.stored.modified and pair.older.range[1] >= pair.newer.range[1]
            )
            is_whole = not found.added and pair.can_cut(pair.newer)
            return "older" if found.agrees and is_later and is_whole else None
        is_in_order = not any(self.order_signs())
        keeps_gaps = not found.gaps or any(one.details.get("keeps_gaps") for one in own)
        if "merge" in kinds and keeps_gaps and found.agrees and not found.added and is_in_order:
            return "merge"
        corrects_rows = any(one.kind == "merge" and not one.details.get("by_subjects") for one in own)
        if corrects_rows and keeps_gaps and not pair.has_rows(pair.newer):
            # An export that only corrects its own rows has none to correct here.
            return "merge"
        if "newer" in kinds and is_in_order:
            let_go = {subject for one in own for subject in one.details.get("gone", ())}
            is_alike = found.agrees if found.compared else found.distance <= 2 * TOLERANCE
            if let_go.issuperset(found.gone) and is_alike:
                return "newer"
        return "newer" if pair.resolution.files.settings.overlap == "newest" and not any(self.signs()) else None

    def is_as_separate_as(self, known: Likeness) -> bool:
        found = self.similarity
        return (known.shares_rows or not found.shared) and (known.agrees or not found.agrees)

    @property
    def changes_no_row(self) -> bool:
        pair = self.pair
        is_cut = bool(days := pair.days(pair.older)) and days <= self._kept_whole(pair.older, {})
        return is_cut and not any(self.order_signs())

    def may_be_combined_with(self, replaced: Overlap) -> bool:
        return isinstance(replaced, FigureOverlap) and 0 < self.similarity.shared <= 2 * replaced.similarity.added

    def leave_open(self) -> None:
        leave_open(self.pair, self._days, _asking, _try)

    def _replace(self, kind: str, details: Details) -> None:
        pair, found, renames = self.pair, self.similarity, details.get("renames", {})
        loser, winner = (pair.newer, pair.older) if kind == "older" else (pair.older, pair.newer)
        if details.get("by_subjects"):
            supersede_subjects(pair, loser, renames)
            return
        by_rows = kind == "merge" or bool(details.get("by_rows"))
        only_loser, only_winner = (found.added, found.vanished) if kind == "older" else (found.vanished, found.added)
        for part, is_whole in parts_of(pair, self._kept_whole(loser, details)):
            losing = winner if is_whole else loser
            if by_rows or (is_whole and only_winner and not only_loser):
                supersede_counterparts(part, losing, renames)
            elif part.can_cut(losing):
                part.cut(losing, (pair.scopes or {}).get(losing))

    def _kept_whole(self, loser: File, details: Details) -> frozenset[date]:
        """Return the days of the periods that a file keeps although it is replaced."""
        starts_late = loser is self.pair.older and details.get(STARTS_LATE, self._was_said(STARTS_LATE))
        return cut_periods(self.pair, loser).whole.union(short_start(self.pair)[0] if starts_late else ())

    def _can_pair_rows(self, kind: str, details: Details) -> bool:
        """Tell whether the mapped fields show which rows an answer replaces."""
        found = self.similarity
        is_unclear = found.fewer if kind == "merge" else details.get("by_rows") and found.more
        return bool(details.get("by_subjects")) or not is_unclear

    @property
    def _days(self) -> frozenset[date]:
        pair = self.pair
        return pair.older.held(pair.days(pair.older)) | pair.newer.held(pair.days(pair.newer))

    def options(self) -> list[Option]:
        """Return the answers that make sense, the likeliest first."""
        pair, found, subjects = self.pair, self.similarity, compare_subjects(self.pair)
        old, new, days = pair.older.label, pair.newer.label, span(pair.span.first, pair.span.last)
        renames = {"renames": subjects.renames} if subjects.renames else {}
        named = "".join(f", where {now[:40]!r} was {was[:40]!r}" for was, now in list(subjects.renames.items())[:1])
        options: dict[str, list[Option]] = {kind: [] for kind in ("newer", "merge", "older", "both")}
        if pair.can_cut(pair.older):
            shown = {GROWS: self._has_grown_late, ESTIMATE: self._is_estimate}
            details = {"gone": found.gone, **{name: True for name, holds in shown.items() if holds}}
            if self._may_start_late:
                label = f"{new} is a re-export that starts within its first period, and replaces the later ones"
                options["newer"].append(self.reexport(label, {**details, STARTS_LATE: True}))
            plain = {**details, **({STARTS_LATE: False} if self._may_start_late else {})}
            whole = f", but for the periods that only {old} has whole" * bool(cut_periods(pair, pair.older).whole)
            options["newer"].append(self.reexport(f"{new} is a re-export, and replaces {days}{whole}", plain))
            merge = f"{new} corrects its own rows, and the further rows of {old} stay"
            gaps = {"keeps_gaps": True} if found.gaps else {}
            options["merge"] += [Option("merge", merge + named, details={**renames, **gaps})] * bool(renames)
            options["merge"].append(Option("merge", merge, details=gaps))
            has_gaps = subjects.has_gaps[1] or found.gaps or found.fewer
            if has_gaps and (subjects.only_older or pair.has_losses(pair.older)):
                label = f"{new} is a re-export of some campaigns, and replaces all of their rows on {days}{named}"
                options["merge"].append(Option("merge", label, details={"by_subjects": True, **renames}))
        if pair.can_cut(pair.newer):
            options["older"].append(
                Option("older", f"{new} is an older export, and only adds the days that {old} lacks")
            )
            if found.added:
                label = f"{new} is an older export, and adds the rows that {old} lacks{named}"
                is_filtered = any(
                    one.kind == "merge" and one.file_ids[-1] == pair.older.id for one in pair.older.answers
                )
                is_filtered |= not subjects.only_older and subjects.only_newer >= subjects.shared
                options["older"].insert(not is_filtered, Option("older", label, details={"by_rows": True, **renames}))
            if (subjects.has_gaps[0] or found.more) and (subjects.only_newer or pair.has_losses(pair.newer)):
                label = f"{new} is an older export, and adds the days and campaigns that {old} lacks{named}"
                options["older"].append(Option("older", label, details={"by_subjects": True, **renames}))
        if not (found.shared and self._is_one_account and pair.can_cut(pair.older)):
            options["both"].append(self.separate())
        ordered = [*options.pop(self._likeliest(bool(renames))), *(one for rest in options.values() for one in rest)]
        return [one for one in ordered if self._can_pair_rows(one.kind, one.details)]

    def _likeliest(self, has_renames: bool) -> str:
        found = self.similarity
        is_alike = found.agrees or has_renames or found.distance <= 2 * TOLERANCE or self._is_one_account
        # Even shares of periods that start on other days are unlike, whatever their sums.
        is_alike |= any(cut_periods(self.pair, self.pair.older)) and are_named_alike(self.pair.older, self.pair.newer)
        if found.vanished and found.shared and not found.added and 2 * found.vanished >= found.shared:
            return "merge"
        if not is_alike and (found.compared > 2 or not found.shared):
            return "both"
        return "older" if self.was_saved_earlier or self._has_shrunk or any(self.order_signs()) else "newer"


def _asking(pair: Pair) -> Asking:
    overlap, older, newer = FigureOverlap(pair), pair.older, pair.newer
    cause, remedies = f"{older.label} and {newer.label} both cover {span(pair.span.first, pair.span.last)}", []
    if not (older.dated or newer.dated or older.holds & newer.holds):
        cause = f"{older.label} and {newer.label} have one name and no dates in their rows, so one may be outdated"
    elif not (older.has_own_days or newer.has_own_days):
        cause = f"{older.label} and {newer.label} have no dates and were collected on one day, so they may overlap"
        remedies.append(Remedy("If they are for other days, give each its start and end when you collect"))
    elif not (pair.can_cut(older) and pair.can_cut(newer)):
        cause += ". They overlap in part, and a file without a date key can't be split into days"
        remedies.append(Remedy("Or delete one of them, or export by day"))
    signs = "; ".join(overlap.signs())
    if overlap.similarity.fewer:
        remedies.append(Remedy("If it corrects only some rows, first map the column that tells them apart", "mapping"))
    if not any(account.id for account in newer.accounts):
        remedies.append(Remedy("To tell accounts apart outright, map account_id or name the account when you collect"))
    return Asking(f"{cause}." + (f" Mind that {signs}." if signs else ""), overlap._days, overlap.options(), remedies)


def _try(pair: Pair, option: Option) -> None:
    if option.kind != "both":
        FigureOverlap(pair)._replace(option.kind, option.details)
