"""Tells which accounts a bundle's filters keep out, so that its result neither names them nor misses their days."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Final

import polars as pl

from bundlekit.bundling.steps import OwnRules
from bundlekit.files.conversions import Columns
from bundlekit.files.mapping import ACCOUNT_FIELDS
from bundlekit.mapping import Rules
from bundlekit.settings.models import ReadSettings
from bundlekit.store import Account
from bundlekit.values.frames import FILE, ROW, cell

_SEES_NULL: Final = re.compile(r"\b(IS|CASE)\b|<=>|\w\(", re.IGNORECASE)


class AccountFilter:
    """An account is kept out if a filter is false for it, whatever the other fields hold.

    Those are left empty, under which comparisons are neither true nor false. A function may make more of an empty
    value, so a filter with one counts only if it reads no other field.
    """

    def __init__(self, columns: Columns, rules: Rules, marks: Mapping[str, str]) -> None:
        self._columns, self._marks = columns, marks
        self._opposites = list(self._usable(rules)) if columns.mapped else []
        self._known: dict[Account, bool] = {}

    def keeps_out(self, account: Account) -> bool:
        if self._opposites and account not in self._known:
            values = {**self._marks, **dict(zip(ACCOUNT_FIELDS, account, strict=True))}
            cells = {
                cell(at): pl.Series([values.get(name)], dtype=pl.String) for at, name in enumerate(self._columns.types)
            }
            row = pl.DataFrame({FILE: pl.Series([0], dtype=pl.Int32), ROW: [0], **cells})
            self._known[account] = any(one.conversion.apply(row).rows.height for one in self._opposites)
        return self._known.get(account, False)

    def _usable(self, rules: Rules) -> Iterator[OwnRules]:
        unknown = [name for name in self._columns.types if name not in (*ACCOUNT_FIELDS, *self._marks)]
        bare = replace(rules, mapping={}, lists={}, iterations=(), skip={}, fields={}, date_key=None)
        for formula in rules.filters:
            opposite = replace(bare, filters=(f"NOT ({formula.strip().removeprefix('=')}\n)",))
            reads_more = opposite.positions or any(name.casefold() in formula.casefold() for name in unknown)
            if not (reads_more and _SEES_NULL.search(formula)):
                yield OwnRules.of(self._columns, opposite, ReadSettings(), None, skips_errors=True)
