"""Proposes an amount that accounts for every column which could change it, and lists the points that stay open."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Final

from bundlekit.proposals.balances import BalanceEvidence, evidence_in, stated_movements
from bundlekit.proposals.columns import SampleColumn
from bundlekit.proposals.effects import EffectFinder, proven_effects
from bundlekit.proposals.formula import Amount, Term, Terms
from bundlekit.proposals.points import Choices, OpenPoint
from bundlekit.proposals.roles import Roles

PROPOSAL: Final = "proposal"
"""The setting that holds the answers, and the kind of those answers."""
OPEN: Final = "open"
"""The key in that setting which says that the amount waits for answers."""

_MOST_TRIES: Final = 1000
_DEDUCTED, _INCLUDED = "deducted", "included"


@dataclass(frozen=True)
class AmountFinding:
    amount: Amount
    """It may be wrong while points are open."""
    points: list[OpenPoint] = field(default_factory=list)
    evidence: BalanceEvidence | None = None
    proven: bool = False


def find_amount(roles: Roles, choices: Choices) -> AmountFinding | None:
    """Go by a running balance if there is one. Else go by names, and let the balances settle what they can."""
    for evidence in islice(evidence_in(roles), 20):
        if found := _by_evidence(roles, evidence, choices):
            return found
    if not roles.amounts:
        return None
    found = _by_names(roles, choices)
    movements = list(stated_movements(roles))
    for trust_statuses in (True, False) if movements else ():
        tried = list(islice(_completions(roles, choices, trust_statuses), _MOST_TRIES))
        fitting = [each for each in tried if any(movement.fit(each.amount) for movement in movements)]
        if len({each.amount.figures.tobytes() for each in fitting}) == 1 and len(tried) < _MOST_TRIES:
            return replace(fitting[0], proven=True)
        if fitting:
            break
    return found


def _by_evidence(roles: Roles, evidence: BalanceEvidence, choices: Choices) -> AmountFinding | None:
    if (proven := proven_effects(roles, evidence)) is None:
        return None
    finder = EffectFinder(roles, evidence.terms, choices)
    finder.run(proven, evidence.seen)
    moved = evidence.added | evidence.subtracted
    counting = Amount(evidence.terms, (), finder.effects).counting
    # Only the first row, which no balance comes before, has such a fee.
    untested = [
        column
        for column in (*roles.fees, *roles.possible_fees(evidence.terms))
        if column.figures[counting].any()
        and not column.figures[moved].any()
        and not roles.includes_fees(evidence.terms)
    ]
    fees, points = _fees(untested, evidence.terms, choices)
    fees = (*(fee for fee in evidence.fees if fee.column not in untested), *fees)
    return AmountFinding(Amount(evidence.terms, fees, finder.effects), [*finder.points, *points], evidence, proven=True)


def _by_names(roles: Roles, choices: Choices, trust_statuses: bool = True) -> AmountFinding:
    options = {Amount(terms).text: terms for terms in roles.amounts}
    terms = roles.amounts[0] if len(options) == 1 else options.get(str(choices.get("amount")))
    if terms is None:
        labels = {" ".join(_words(terms)): text for text, terms in options.items()}
        return AmountFinding(Amount(roles.amounts[0]), [OpenPoint("amount", "Which is the amount that moved?", labels)])
    finder = EffectFinder(roles, terms, choices, trust_statuses=trust_statuses)
    finder.run()
    columns = [] if roles.includes_fees(terms) else [*roles.fees, *roles.possible_fees(terms)]
    fees, points = _fees(columns, terms, choices)
    return AmountFinding(Amount(terms, fees, finder.effects), [*finder.points, *points])


def _words(terms: Terms) -> Iterator[str]:
    yield terms[0].column.name
    yield from (f"{'plus' if term.factor > 0 else 'less'} {term.column.name}" for term in terms[1:])


def _fees(columns: list[SampleColumn], terms: Terms, choices: Choices) -> tuple[Terms, list[OpenPoint]]:
    """Return the fees that answers have put on top of the amount, and the points about the others."""
    topics = {f"fee in {column.name}": column for column in columns}
    points = [
        OpenPoint(
            topic,
            f"Is {column.name!r} money out on top of {' '.join(_words(terms))!r}?",
            {f"Yes: deduct {column.name}": _DEDUCTED, "No: it is included, or changes nothing": _INCLUDED},
            column.name,
        )
        for topic, column in topics.items()
        if choices.get(topic) not in (_DEDUCTED, _INCLUDED)
    ]
    return tuple(Term.deducting(column) for topic, column in topics.items() if choices.get(topic) == _DEDUCTED), points


def _completions(roles: Roles, choices: Choices, trust_statuses: bool) -> Iterator[AmountFinding]:
    """Yield the finding for each way to settle all open points."""
    found = _by_names(roles, choices, trust_statuses)
    if not found.points:
        yield found
    for point in found.points[:1]:
        for choice in point.options.values():
            yield from _completions(roles, {**choices, point.topic: choice}, trust_statuses)
