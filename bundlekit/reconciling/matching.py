"""Puts rows into groups, rule by rule, and gives each row its status."""

from collections.abc import Mapping
from copy import copy
from datetime import date
from decimal import Decimal
from functools import cache

import numpy as np
import polars as pl

from bundlekit.reconciling.columns import (
    BY_AMOUNT,
    CURRENCY_CODE,
    DIFFERENCE,
    GROUP,
    ITEM,
    KEY,
    MATCHING_DAY,
    ORIGIN,
    RIGHT,
    RULE,
    SIDES,
    STATUS,
    STATUS_TYPE,
    STATUSES,
    Mask,
    Positions,
)
from bundlekit.reconciling.doubts.ids import named_ids
from bundlekit.reconciling.doubts.keys import RowKeys
from bundlekit.reconciling.doubts.pairs import Pairs
from bundlekit.reconciling.doubts.prices import have_common_amounts
from bundlekit.reconciling.doubts.references import refer_elsewhere
from bundlekit.reconciling.doubts.shared_keys import NUMBERED, have_shared_keys
from bundlekit.reconciling.doubts.usual import unusual
from bundlekit.reconciling.plan import ReconciliationPlan
from bundlekit.reconciling.rules import RULES
from bundlekit.reconciling.rules.grouping import Candidates
from bundlekit.reconciling.rules.tolerances import tolerances
from bundlekit.settings.reconciliations import RuleSettings
from bundlekit.values.frames import DAY, FILE, ROW


class Matching:
    """The groups so far. A row is in one at most."""

    def __init__(self, plan: ReconciliationPlan, rows: pl.DataFrame, labels: Mapping[int, str]) -> None:
        self._plan, self.rows, self._labels, count = plan, rows, labels, rows.height
        self._left = count - int(rows[RIGHT].sum())
        self._groups, self._makers = np.arange(count), np.zeros(count, np.int32)
        self._tolerances: dict[str, Decimal] = {}
        """For each maker of groups in order, the difference that it lets pass."""
        self.is_free = np.ones(count, np.bool_)
        self._is_ambiguous, self._is_named = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        """Whether any rule has found several candidates for a row, and whether a rule by key has."""
        self._keys, self._applied = RowKeys(plan, rows, self._left), list[RuleSettings]()
        self._is_spoken_for = np.zeros(count, np.bool_)
        """Whether a key has shown a lone row's counterpart, so that no rule by amount may give it another."""
        self._is_by_amount = np.zeros(count, np.bool_)
        self.checks_shared_keys = any(
            own.min() != own.max() for own in (rows[ORIGIN][: self._left], rows[ORIGIN][self._left :])
        )
        self._reasons, self._reason_codes = dict[str, int](), np.zeros(count, np.uint16)
        self.names = [pl.LazyFrame(schema={GROUP: pl.UInt32, "group": pl.String})]
        """The name of each group. They are only worked out for a listing."""

    def trial(self) -> "Matching":
        """Return a copy on which to try a rule."""
        trial = copy(self)
        vars(trial).update(
            {name: copy(own) for name, own in vars(self).items() if isinstance(own, np.ndarray | dict | list)}
        )
        return trial

    def add(
        self, maker: str, members: Positions, groups: Positions, names: pl.LazyFrame, tolerance: Decimal = Decimal()
    ) -> None:
        """Take rows out of the matching as groups. `names` has ITEM and `group` for the rows that stand for those."""
        self._tolerances[maker] = tolerance
        self._groups[members], self._makers[members], self.is_free[members] = groups, len(self._tolerances), False
        self.names.append(names.select(pl.col(ITEM).alias(GROUP), "group"))

    def apply(self, number: int, rule: RuleSettings) -> None:
        """Let a rule match what is left, and keep what its keys say about the rest."""
        taken = ~self.is_free
        self.group(number, rule)
        naming = self._keys.naming(rule, self.is_free, taken)
        reason = "It has the key of an item that is already in a group, as a second payment would."
        self._is_spoken_for[self._leave(naming[~self._is_named[naming]], reason)] = True
        self._applied.append(rule)

    def group(self, number: int, rule: RuleSettings) -> int:
        """Make a rule's groups, and return how many rows it took."""
        kind = RULES[rule.how]
        rows = self._with_keys(self.is_free if kind.keys else self.is_free & ~self._is_spoken_for, rule)
        items = rows[ITEM].to_numpy()
        if (left := int(items.searchsorted(self._left))) in (0, rows.height):
            return 0
        found = kind.match(Candidates(rows, left), rule)
        self._is_ambiguous[items[found.ambiguous]] = True
        self._is_named[items[found.ambiguous]] |= bool(kind.keys)
        reason = "The other side has its key in another currency."
        self._is_spoken_for[self._leave(items[found.other_currency], reason)] = True
        stands = np.zeros(rows.height, np.bool_)
        stands[found.groups] = True
        name = pl.concat_str(
            pl.lit(str(number)), pl.col("currency").cast(pl.String).fill_null(""), found.name, separator=":"
        )
        names = rows.select(ITEM, *name.meta.root_names()).filter(stands).lazy().select(ITEM, group=name)
        members, groups = (items[positions].astype(np.int64) for positions in (found.members, found.groups))
        if not kind.keys:
            pairs = self._undoubted(rule, Pairs.of(self.rows, self._left, members, groups))
            members, groups = pairs.members, np.tile(pairs.left, 2)
        elif self.checks_shared_keys:
            is_clear = ~self._leave_shared_keys(rule, members, groups)
            members, groups = members[is_clear], groups[is_clear]
        self.add(str(number), members, groups, names, rule.tolerance)
        return len(members)

    def outcome(self, end: date) -> pl.DataFrame:
        """Return the rows with GROUP, RULE, BY_AMOUNT, DIFFERENCE and STATUS."""
        rows, signed = self.rows, self.rows["amount"].to_numpy().copy()
        signed[self._left :] *= -1
        sums = np.zeros(rows.height, np.int64)
        np.add.at(sums, self._groups, signed)
        differences, status = sums[self._groups], np.full(rows.height, STATUSES.index("matched"), np.uint8)
        uneven = np.flatnonzero(differences)
        for code, tolerance in enumerate(self._tolerances.values(), 1):
            own = uneven[self._makers[uneven] == code]
            beyond = np.abs(differences[own]) > tolerances(rows["currency"].gather(own), tolerance)
            status[own[beyond]] = STATUSES.index("different")
        lone = np.flatnonzero(self._makers == 0)
        ages = rows.select(age_on(end).gather(lone)).to_series().to_numpy()
        status[lone] = np.where(ages <= self._plan.settings.grace, STATUSES.index("open"), STATUSES.index("unmatched"))
        status[lone[self._is_ambiguous[lone]]] = STATUSES.index("ambiguous")
        makers = [None, *self._tolerances]
        return rows.with_columns(
            pl.when(pl.Series(self._makers > 0)).then(pl.Series(self._groups.astype(np.uint32))).alias(GROUP),
            pl.Series(RULE, makers, pl.Enum(list(self._tolerances))).gather(self._makers),
            pl.Series(BY_AMOUNT, self._is_by_amount),
            pl.Series(DIFFERENCE, differences),
            pl.Series(STATUS, STATUSES, STATUS_TYPE).gather(status),
        )

    def reasons(self, items: pl.Series) -> pl.Series:
        """Say for some lone rows why a rule has left them alone on purpose, if one has."""
        return pl.Series([None, *self._reasons], dtype=pl.String).gather(self._reason_codes[items.to_numpy()])

    def _leave(self, items: Positions, reason: str) -> Positions:
        self._reason_codes[items] = self._reasons.setdefault(reason, len(self._reasons) + 1)
        return items

    def _leave_shared_keys(self, rule: RuleSettings, members: Positions, groups: Positions) -> Mask:
        """Make the members of the groups whose key stands for two things ambiguous, and mark them."""
        fields = (field for side in SIDES for field in self._plan.key(getattr(rule, side)).fields)
        is_shared = have_shared_keys(self.rows, members, groups, is_numbered=not NUMBERED.isdisjoint(fields))
        reason = (
            "Several datastreams or accounts of a side have this key, as two shops may have the same order number. "
            "Add the shop to the rule's keys, or give each shop a reconciliation."
        )
        shared = self._leave(members[is_shared], reason)
        self._is_ambiguous[shared] = self._is_named[shared] = True
        return is_shared

    def _undoubted(self, rule: RuleSettings, pairs: Pairs) -> Pairs:
        """Drop the pairs of equal amounts that the rows speak against, and those that may well be a coincidence."""
        if not pairs:
            return pairs
        is_named, is_kept = self._is_named[pairs.left] | self._is_named[pairs.right], np.ones(len(pairs), np.bool_)
        is_linked, names_another = named_ids(pairs)
        is_contradicted = names_another | self._keys.contradicted(self._applied, pairs, is_named)
        earlier = cache(lambda: Pairs.of(self.rows, self._left, np.arange(self.rows.height), self._groups))
        is_proven = is_named | is_linked
        doubts = [(reason, found & ~is_proven) for reason, found in unusual(pairs, earlier, self._plan.project)]
        is_contradicted |= refer_elsewhere(pairs, earlier, self._applied, self._keys) & ~is_proven
        for reason, found in (*doubts, ("their keys speak against a match", is_contradicted)):
            self._leave(pairs.where(found).members, f"The other side has the same amount near it, but {reason}.")
            is_kept &= ~found
        is_common = have_common_amounts(pairs := pairs.where(is_kept), rule, self._keys) & ~is_proven[is_kept]
        reason = (
            "The other side has the same amount near it, but so many items have that amount that it proves nothing."
        )
        self._is_ambiguous[self._leave(pairs.where(is_common).members, reason)] = True
        self._is_by_amount[pairs.where(~is_common & ~is_proven[is_kept]).members] = not rule.left
        return pairs.where(~is_common)

    def _with_keys(self, offered: Mask, rule: RuleSettings) -> pl.DataFrame:
        """Return some rows with the rule's KEY, leaving out those where it is empty."""
        formulas = [self._plan.key(text) for side in SIDES if (text := getattr(rule, side))]
        kept = [ITEM, CURRENCY_CODE, MATCHING_DAY, "amount", "currency"]
        rows = self.rows.select(*{*kept, FILE, ROW}.union(*(formula.fields for formula in formulas)))
        rows = rows if offered.all() else rows.filter(offered)
        if not formulas:
            return rows.select(kept)
        left = int(offered[: self._left].sum())
        keys = pl.concat([formulas[0].on(rows[:left], self._labels), formulas[1].on(rows[left:], self._labels)])
        return rows.select(*kept, keys.str.strip_chars().alias(KEY)).filter(pl.col(KEY) != "")


def age_on(end: date) -> pl.Expr:
    """Count the days from a row's day to the end."""
    return (pl.lit(end).cast(pl.Int64) - pl.col(DAY).cast(pl.Int64)).alias("age")
