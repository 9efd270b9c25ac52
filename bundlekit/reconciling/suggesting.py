"""Proposes a reconciliation's filters, sign and rules, by trying the likely ones on the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Final, NamedTuple

import polars as pl

from bundlekit.context.context import Context
from bundlekit.reconciling.columns import GROUP, ITEM, RIGHT, RULE, SIDES, STATUS, SideName
from bundlekit.reconciling.matching import Matching
from bundlekit.reconciling.plan import ReconciliationPlan
from bundlekit.reconciling.sides import SideSources, read_sides
from bundlekit.settings.reconciliations import DEFAULT_WITHIN, ReconciliationSettings, RuleSettings, SideSettings
from bundlekit.values.frames import DAY

_IDS: Final = ("transactionid", "order_id", "payout_id", "reference")
_TEXTS: Final = ("description", "reference")
_SALES: Final = ("payment", "refund", "chargeback")
_WINDOWS: Final = (DEFAULT_WITHIN, 5, 7, 14)
_TRIAL_ROWS: Final = 20_000
_MOST_KEY_RULES: Final = 5


class Score(NamedTuple):
    matched: int
    grouped: int


@dataclass(frozen=True)
class _Trial:
    settings: ReconciliationSettings
    matched: int


def suggested_settings(context: Context, name: str) -> ReconciliationSettings:
    """Complete a reconciliation that has only its sides. Filters and signs that it has stay."""
    given = context.settings.reconciliations[name]
    sources = SideSources.of(context, ReconciliationPlan(name, given, context.settings), None)
    fields = [*_IDS, "description", *(field for field, kind in context.settings.fields.items() if kind == "text")]
    rows = read_sides(sources)[0]
    trials = []
    for left, right in _views(given, rows):
        plan = replace(sources.plan, settings=given.model_copy(update={"left": left, "right": right}))
        some = _latest(read_sides(replace(sources, plan=plan), [*fields, *sources.clues])[0])
        trials.append(_with_rules(Matching(plan, some, sources.labels), plan.settings, fields))
    return max(trials, key=lambda trial: trial.matched).settings


def _views(given: ReconciliationSettings, rows: pl.DataFrame) -> Iterator[tuple[SideSettings, SideSettings]]:
    """Yield the ways in which two sides are usually held against each other: by their sales, or by one's payouts."""
    own = {side: rows.filter(pl.col(RIGHT) == (side == "right")) for side in SIDES}
    sides: dict[SideName, SideSettings] = {"left": given.left, "right": given.right}

    def changed(side: SideName, *filters: str, turns: bool = False) -> SideSettings:
        settings = sides[side]
        update: dict[str, Any] = {"filters": filters} if filters and not settings.filters else {}
        return settings.model_copy(
            update=update | ({"sign": -1} if turns and "sign" not in settings.model_fields_set else {})
        )

    def sales(side: SideName, *, turns: bool = False) -> SideSettings:
        kinds = own[side]["kind"]
        field = "IFNULL(kind, 'payment')" if kinds.has_nulls() else "kind"
        has_others = not kinds.drop_nulls().is_in(_SALES).all() and kinds.fill_null("payment").is_in(_SALES).any()
        return changed(side, *[f"{field} IN {_SALES}"] * has_others, turns=turns)

    yield sales("left"), sales("right")
    for side, other in (SIDES, SIDES[::-1]):
        if (payouts := own[side].filter(kind="payout")).height:
            paying = changed(side, "kind = 'payout'", turns=payouts["amount"].sum() < 0)
            is_one_way = payouts["amount"].sign().n_unique() == 1 and (own[other]["amount"] < 0).any()
            paid = changed(other, *["amount > 0"] * bool(is_one_way))
            yield (paying, paid) if side == "left" else (paid, paying)
    yield sales("left"), sales("right", turns=True)


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    """Cut many rows down to the last days that both sides have."""
    if rows.height > _TRIAL_ROWS:
        last = rows.group_by(RIGHT).agg(pl.col(DAY).max())[DAY].min()
        rows = rows.filter(pl.col(DAY) <= last)
        rows = rows.filter(pl.col(DAY) >= pl.col(DAY).top_k(_TRIAL_ROWS).min())
    return rows.drop(ITEM).with_row_index(ITEM)


def _with_rules(matching: Matching, settings: ReconciliationSettings, fields: Sequence[str]) -> _Trial:
    """Take the rule that matches most, then the best for what is left, and so on. Amounts alone come last."""
    rules: list[RuleSettings] = []
    candidates, total = list(_key_rules(matching.rows, fields)), 0
    smaller = min(int(matching.rows[RIGHT].sum()), int((~matching.rows[RIGHT]).sum()))
    # A key that two shops share is still the key, and narrows what a rule by amount may choose from.
    by_key = matching.trial()
    by_key.checks_shared_keys = False
    while len(rules) < _MOST_KEY_RULES:
        scores = {rule: score for rule in candidates if (score := _score(by_key, rule)).grouped}
        # Ids that meet by chance have other amounts. So do real ones beside fees, but then most rows meet.
        sound = [
            one
            for one, (matched, grouped) in scores.items()
            if 2 * matched >= grouped or (one.how == "equal" and grouped >= smaller and not rules)
        ]
        if not sound:
            break
        rules.append(best := max(sound, key=scores.__getitem__))
        total, candidates = total + scores[best].matched, [one for one in scores if one != best]
        by_key.apply(len(rules), best)
        matching.apply(len(rules), best)
    by_amount = {rule: _telling(matching, rule) for rule in (RuleSettings(how="amount", within=n) for n in _WINDOWS)}
    # A wider window must gain much, since it also matches more by chance.
    best = next(rule for rule, matched in by_amount.items() if matched >= 0.9 * max(by_amount.values()))
    free = matching.rows[RIGHT].filter(pl.Series(matching.is_free))
    if by_amount[best] and by_amount[best] >= min(free.sum(), (~free).sum()) / 2:
        rules.append(best)
        total += by_amount[best]
        matching.apply(len(rules), best)
    return _Trial(settings.model_copy(update={"rules": tuple(rules), "grace": _usual_delay(matching)}), total)


def _key_rules(rows: pl.DataFrame, fields: Sequence[str]) -> Iterator[RuleSettings]:
    """Yield the rules that are worth a try, the plainest first."""
    left, right = (rows.filter(pl.col(RIGHT) == side) for side in (False, True))

    def keys(own: pl.DataFrame) -> list[str]:
        telling = [field for field in fields if 4 * own[field].drop_nulls().n_unique() >= own[field].count() > 0]
        bare = (field for field in telling if field in _IDS and own[field].str.starts_with("#").any())
        return [*telling, *(f"=REPLACE({field}, '#', '')" for field in bare)]

    ours, theirs = keys(left), keys(right)
    yield from (RuleSettings(left=one, right=other) for one in ours for other in theirs)
    for text in (text for text in _TEXTS if right[text].count()):
        yield from (RuleSettings(left=one, right=text, how="contains") for one in ours if one != "description")
    if left["description"].count():
        yield from (
            RuleSettings(left="description", right=one, how="contains") for one in theirs if one != "description"
        )


def _score(matching: Matching, rule: RuleSettings) -> Score:
    trial = matching.trial()
    if not (grouped := trial.group(0, rule)):
        return Score(0, 0)
    return Score(trial.outcome(date.max).filter(pl.col(RULE) == "0", pl.col(STATUS) == "matched").height, grouped)


def _telling(matching: Matching, rule: RuleSettings) -> int:
    """Count the rows that a rule by amount matches, or none if other rows have the amounts of over a tenth of them."""
    trial = matching.trial()
    trial.group(0, rule)
    amounts, is_taken = matching.rows["amount"], matching.is_free & ~trial.is_free
    is_shared = amounts.filter(is_taken).is_in(amounts.filter(~is_taken).implode())
    return len(is_shared) if 10 * is_shared.sum() <= len(is_shared) else 0


def _usual_delay(matching: Matching) -> int:
    """Return the days within which nearly all items find their counterpart, and a few more for a weekend."""
    firsts = (
        matching.outcome(date.max).filter(pl.col(STATUS) == "matched").group_by(GROUP, RIGHT).agg(pl.col(DAY).min())
    )
    delays = firsts.group_by(GROUP).agg((pl.col(DAY).max() - pl.col(DAY).min()).dt.total_days())[DAY]
    return int(delays.quantile(0.9, "nearest") or 0) + 2
