"""Turns what was found about an amount into fields, filters and questions."""

from dataclasses import dataclass, field
from typing import Final

from bundlekit.presets.fitting import quoted
from bundlekit.proposals.amounts import AmountFinding, find_amount
from bundlekit.proposals.columns import SampleColumn
from bundlekit.proposals.currencies import all_currencies, currency_columns, currency_of
from bundlekit.proposals.fields import Proposal, source_of
from bundlekit.proposals.points import Choice, Choices, OpenPoint
from bundlekit.proposals.roles import Roles
from bundlekit.values.numbers import CURRENCY_CODES

MONEY_FIELDS: Final = ("amount", "vatamount", "currency")


@dataclass
class Money:
    fields: dict[str, Proposal] = field(default_factory=dict)
    """There is no amount among them while a point is open."""
    filters: list[str] = field(default_factory=list)
    balance: str | None = None
    points: list[OpenPoint] = field(default_factory=list)


def propose_money(roles: Roles, choices: Choices) -> Money | None:
    found = find_amount(roles, choices)
    if found is None:
        return None
    amount, money = found.amount, Money(points=list(found.points))
    column = amount.terms[0].column
    in_cents = column.plain.endswith("cents")
    currency = None if any(point.topic == "amount" for point in found.points) else _currency(roles, found, choices)
    if isinstance(currency, SampleColumn):
        money.fields["currency"] = Proposal(source_of(currency), "It holds the amount's currency.")
    elif currency:
        reason = "From your answer." if choices.get("currency") else "The file states it."
        money.fields["currency"] = Proposal(f"='{currency}'", reason)
    elif not in_cents and all(point.topic != "amount" for point in found.points):
        money.points.append(_currency_point(roles, column))
    if money.points:
        return money
    unit = quoted(currency.name) if isinstance(currency, SampleColumn) else f"'{currency}'"

    def in_minor_units(value: str) -> str:
        return f"=CAST({value} AS SIGNED)" if in_cents else f"=TO_MINOR_UNITS({value}, {unit})"

    money.fields["amount"] = Proposal(in_minor_units(amount.text), _reason(found, in_cents))
    if not in_cents and (tax := roles.sample.first("vatamount", ("number",))):
        money.fields["vatamount"] = Proposal(in_minor_units(quoted(tax.name)), "Its name fits.")
    money.filters = amount.filters
    money.balance = found.evidence.balance.name if found.evidence and not in_cents else None
    return money


def _currency(roles: Roles, found: AmountFinding, choices: Choices) -> SampleColumn | str | None:
    chosen, terms, evidence = choices.get("currency"), found.amount.terms, found.evidence
    if isinstance(chosen, str) and chosen in CURRENCY_CODES:
        return chosen
    if column := next((column for column in roles.sample.columns if column.name == chosen), None):
        return column
    others = {evidence and evidence.balance, *(fee.column for fee in found.amount.fees)}
    # Balances that are kept apart by a column of currencies show that it is the amount's.
    rivals = (
        [] if evidence and not evidence.one_account else [each for each in roles.rivals(terms) if each not in others]
    )
    balance = evidence.balance if evidence and evidence.one_account else None
    return currency_of(roles.sample, [term.column for term in terms], rivals, balance)


def _currency_point(roles: Roles, amount: SampleColumn) -> OpenPoint:
    columns = currency_columns(roles.sample)
    options: dict[str, Choice] = {f"The one in column {column.name!r}": column.name for column in columns}
    options |= {f"{code} ({name})": code for code, name in all_currencies(amount).items()}
    return OpenPoint("currency", f"In which currency is {amount.name!r}?", options, amount.name)


def _reason(found: AmountFinding, in_cents: bool) -> str:
    amount = found.amount
    unit = "Its name says that it is in cents." if in_cents else "It is taken for whole currency units, not cents."
    dropped = [word for effects in amount.effects.values() for word, effect in effects.items() if effect == "none"]
    sentences = (
        "Money in and out have a column each." if len(amount.terms) > 1 else unit,
        amount.sign_column and f"{amount.sign_column.name!r} gives its sign.",
        *(f"{fee.column.name!r} comes on top." for fee in amount.fees),
        dropped and f"Rows that moved no money are filtered: {', '.join(dropped)}.",
        found.proven and "The file's balance proves it.",
    )
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
