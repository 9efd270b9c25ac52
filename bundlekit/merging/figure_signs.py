"""What two overlapping files of figures show of how they came about."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from bundlekit.merging.accounts import Likeness, are_labelled_apart, are_named_alike, name_words
from bundlekit.merging.cut_periods import cut_periods, short_start
from bundlekit.merging.figures import TOLERANCE, Similarity, compare, last_period
from bundlekit.merging.questions import Overlap
from bundlekit.output.display import counted

GROWS: Final = "grows"
"""The detail of an answer `newer` which shows that a day's figures still grow after the day is over."""
STARTS_LATE: Final = "starts_late"
"""The detail which shows that exports without a title start within their first week or month."""
ESTIMATE: Final = "estimate"
"""The detail which accepts even shares where the periods of two files overlap in part."""
_SHORT: Final = 0.01
_FRESH_DAYS: Final = 2
"""A file that was saved so soon after its last day was exported then too. A later time may be that of a copy."""


@dataclass(frozen=True, eq=False)
class FigureSigns(Overlap):
    @cached_property
    def similarity(self) -> Similarity:
        return compare(self.pair)

    @property
    def distance(self) -> float:
        return self.similarity.distance - self.similarity.agrees

    @property
    def likeness(self) -> Likeness:
        return Likeness(bool(self.similarity.shared), self.similarity.agrees)

    def signs(self) -> Iterator[str]:
        """Yield what speaks against the newer file being a re-export of the older."""
        pair, found, older, newer = self.pair, self.similarity, self.pair.older, self.pair.newer
        if found.vanished:
            example = f", such as {found.gone[0][:60]!r}" if found.gone[0] else ""
            yield f"{newer.label} lacks {counted(found.vanished, 'row')} of {older.label}{example}"
        if found.emptied:
            yield f"{newer.label} has no {' or '.join(dict.fromkeys(found.emptied))}"
        if self._may_start_late and not self._was_said(STARTS_LATE):
            yield f"{newer.label} has less in its first period, and doesn't say on which day it starts"
        if self._is_estimate and not self._was_said(ESTIMATE):
            yield "their periods overlap in part, so any total of both is an estimate. An export by day would be exact"
        if self._has_other_header and found.differing and (found.more or 4 * found.differing > found.compared):
            yield f"{newer.label} has other columns, and other sums"
        if 2 * found.differing > found.compared and not (self._is_known_account and self._share_only_parts):
            yield f"most of the rows that both have differ by over {TOLERANCE:.0%}"
        elif found.is_far_apart and not (self._is_one_account or are_named_alike(older, newer)):
            yield "their totals are far apart, and they have other names"
        yield from self.order_signs()
        if not (older.has_own_days or newer.has_own_days) and older.plain_name != newer.plain_name:
            yield "they have other names"
        if self._has_shrunk:
            yield f"{newer.label} has less on the last day"
        if pair.resolution.first_ranks.get(newer.stored.hash, older.rank) < older.rank:
            yield f"{newer.label} has the same bytes as an earlier file"
        if self._has_only_grown and not self._may_have_grown:
            yield "they share only a last day, and nothing says that they are of one account"

    @cached_property
    def _may_start_late(self) -> bool:
        return short_start(self.pair)[1] > _SHORT

    @cached_property
    def _is_estimate(self) -> bool:
        return bool(cut_periods(self.pair, self.pair.older).estimated)

    @property
    def _share_only_parts(self) -> bool:
        """Whether each week or month that the files share is cut in one of them, so that no figures should agree."""
        pair = self.pair
        if not pair.older.typed.conversion.spreads:
            return False
        cut = [days for file in (pair.older, pair.newer) for days in cut_periods(pair, file)]
        if self._may_start_late:
            cut += [short_start(pair)[0], frozenset(last_period(pair.older))]
        return pair.days(pair.older) <= frozenset().union(*cut)

    @property
    def _is_known_account(self) -> bool:
        return self._are_of_one_group or self._rows_name_one_account or self._is_one_account

    @property
    def _are_of_one_group(self) -> bool:
        """Whether there are several accounts, and both files seem to be of the same one."""
        accounts = self.pair.resolution.accounts
        group = accounts.account_of(self.pair.newer) if accounts.are_several else None
        return group is not None and group is accounts.account_of(self.pair.older)

    @property
    def _rows_name_one_account(self) -> bool:
        shared = self.pair.older.accounts.keys() & self.pair.newer.accounts.keys()
        return any(account.id or account.name for account in shared) or self.similarity.by_ids

    @property
    def _has_other_header(self) -> bool:
        return self.pair.older.typed.conversion.shape.columns != self.pair.newer.typed.conversion.shape.columns

    @property
    def _may_be_another_level(self) -> bool:
        """Whether other ids may be those of groups of the same campaigns, as platforms rename their levels."""
        return self._has_other_header and self.similarity.distance <= 2 * TOLERANCE

    @property
    def _has_shrunk(self) -> bool:
        found, ends = self.similarity, {max(file.holds, default=None) for file in (self.pair.older, self.pair.newer)}
        return len(ends) == 1 and found.last_day_after < found.last_day_before * (1 - TOLERANCE)

    @property
    def _has_only_grown(self) -> bool:
        """Whether all that the files share is the older's last day, with higher figures in the newer."""
        found = self.similarity
        return bool(found.shared and found.unequal and not found.compared)

    @property
    def _has_grown_late(self) -> bool:
        """Whether it has, although the older was exported when that day was over."""
        return self._has_only_grown and 0 < self._days_later <= _FRESH_DAYS

    @property
    def _days_later(self) -> int:
        """How long after its last day the older file was saved."""
        older = self.pair.older
        return (older.made_on(self.pair.resolution.files.context.zone) - older.range[1]).days

    @property
    def _may_have_grown(self) -> bool:
        """Whether files that share only a last day seem to be of one account, and the older cut off during that day."""
        older, newer, accounts = self.pair.older, self.pair.newer, self.pair.resolution.accounts
        if self._rows_name_one_account:
            return True
        if self._days_later > 0 and newer.range[1] == older.range[1]:
            return False
        if accounts.are_several:
            return self._are_of_one_group
        if self._has_grown_late and not self._was_said(GROWS):
            return False
        return not self.similarity.added and name_words(older.stored.name) == name_words(newer.stored.name)

    @property
    def _is_one_account(self) -> bool:
        older, newer = self.pair.older, self.pair.newer
        ids = [{account.id for account in file.accounts} for file in (older, newer)]
        is_named = bool(older.account and newer.account) or (None not in ids[0] and ids[0] == ids[1])
        return is_named and not are_labelled_apart(older, newer)
