"""Finds the currency that a file states for an amount. None is ever assumed."""

import re
from collections.abc import Sequence
from typing import Final

from iso4217 import Currency

from bundlekit.proposals.columns import FileSample, SampleColumn
from bundlekit.proposals.vocabulary import currency_named, currency_sign, qualifier
from bundlekit.values.numbers import CURRENCY_CODES

_CODE: Final = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_IN_TITLE: Final = re.compile(
    r"(?i:currency|währung|devise|moneda|moeda|valuta|amounts? in)\W{1,4}([A-Z]{3})\b"
    r"|[0-9][.,][0-9]{2}\W{1,2}([A-Z]{3})\b"
)
_COMMON: Final = ("EUR", "USD", "GBP", "CHF", "CAD", "AUD")
_BY_SIGN: Final = {"$": ("USD", "CAD", "AUD", "NZD", "MXN"), "kr": ("SEK", "NOK", "DKK"), "¥": ("JPY", "CNY")}


def stated_currency(column: SampleColumn) -> str | None:
    """Return the currency that a column's name, or the code or sign on all its values, gives."""
    found = {currency_sign(value) or next(iter(_CODE.findall(value)), None) for value in column.values}
    return currency_named(column.name) or (found.pop() if len(found) == 1 and found <= CURRENCY_CODES else None)


def currency_columns(sample: FileSample) -> list[SampleColumn]:
    """Return the columns that may hold the rows' own currency, the likeliest first."""
    named = [column for column in sample.named("currency", ("text", "empty")) if column.codes or not len(sample.rows)]
    coded = [column for column in sample.columns if column.codes and not column.is_about("foreign")]
    return list(dict.fromkeys([*named, *coded]))


def currency_of(
    sample: FileSample, parts: Sequence[SampleColumn], rivals: Sequence[SampleColumn], balance: SampleColumn | None
) -> SampleColumn | str | None:
    """Return the column or code that gives the currency of an amount which is made of `parts`.

    `rivals` are other amounts, to which a column of currencies might belong. `balance` is one running balance that all
    rows add up to, so they have one currency.
    """
    if code := next(filter(None, map(stated_currency, parts)), None):
        return code
    moved = sum(part.figures != 0 for part in parts) > 0
    columns = [
        column
        for column in currency_columns(sample)
        if not ("" in column.words and (column.words[""] & moved).any()) and not (balance and len(column.codes) > 1)
    ]
    if column := _own_column(sample, parts[0], columns, rivals):
        return column
    signs = {currency_sign(value) for column in sample.named("currency", ("text",)) for value in column.values}
    codes = {code for match in _IN_TITLE.findall(sample.notes.title) for code in match if code in CURRENCY_CODES}
    stated: tuple[set[str | None], ...] = (
        {stated_currency(balance) if balance else None},
        signs,
        {statement.currency for statement in sample.notes.statements},
        codes or {currency_sign(sample.notes.title)},
    )
    return next((only for found in stated if len(found) == 1 and (only := found.pop())), None)


def _own_column(
    sample: FileSample, amount: SampleColumn, columns: list[SampleColumn], rivals: Sequence[SampleColumn]
) -> SampleColumn | None:
    coded = [column for column in sample.columns if column.codes or column.is_about("currency")]
    own = [each for each in columns if each.is_about("currency") and qualifier(each.name) == qualifier(amount.name)]
    named = own or [column for column in columns if column.is_named("currency")]
    if not named and len(columns) != 1:
        return None
    column = (named or columns)[0]
    unclaimed = [rival for rival in rivals if not stated_currency(rival)]
    if not unclaimed or (named and sum(each.kind in ("text", "empty") for each in coded) > 1):
        return column
    # On a row without a foreign amount, the column can only mean the amount itself.
    domestic = all(((rival.figures == 0) | (abs(rival.figures) == abs(amount.figures))).any() for rival in unclaimed)
    return column if domestic and len(column.codes) == 1 else None


def all_currencies(amount: SampleColumn) -> dict[str, str]:
    """Return each currency's name by its code, the likeliest first."""
    names = {each.code: each.currency_name for each in Currency if each.code and each.exponent is not None}
    text = " ".join([amount.name, *amount.values[:5]]).lower()
    likely = [code for sign, codes in _BY_SIGN.items() if sign in text for code in codes]
    return {code: names[code] for code in (*likely, *_COMMON, *sorted(names))}
