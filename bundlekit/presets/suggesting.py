"""Propose a mapping for a file: its preset if it has one, else fields from its names and values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Final

import polars as pl

from bundlekit.presets.fitting import currency_in, quoted, recognise, with_preset
from bundlekit.presets.vocabulary import names_for, plain
from bundlekit.reading import Shape
from bundlekit.settings.fields import MINOR_UNIT_FIELDS, FieldType
from bundlekit.settings.models import DatastreamSettings, first_choices
from bundlekit.values.frames import cell
from bundlekit.values.numbers import CURRENCY_CODES

_KINDS: Final[dict[FieldType, tuple[str, ...]]] = {
    "integer": ("number",),
    "decimal": ("number",),
    "date": ("date", "timestamp"),
    "timestamp": ("timestamp",),
}
# The dollar sign is not here, since many currencies share it.
_SIGNS: Final = {"€": "EUR", "£": "GBP"}
_DIRECTIONS: Final = {"D": "C", "DR": "CR", "DEBIT": "CREDIT", "DBIT": "CRDT", "S": "H", "SOLL": "HABEN", "AF": "BIJ"}
"""The words for money out, and for money in."""
_PERIOD: Final = re.compile("week|month|quarter|year|start|end")
_NEGATIVE: Final = re.compile("[-−–(]")
_CLOCK: Final = re.compile(r"\d\d?:\d\d(:\d\d)?")


@dataclass(frozen=True)
class Suggestion:
    """A proposed mapping, with a reason for each field. `datastream.configure(**suggestion.settings)` applies it."""

    preset: str | None
    mapping: dict[str, str]
    reasons: dict[str, str]

    @property
    def settings(self) -> dict[str, Any]:
        return {"preset": self.preset} if self.preset else {"mapping": dict(self.mapping)}

    @property
    def _heading(self) -> str:
        if self.preset:
            return f"The preset {self.preset} fits this file."
        if self.mapping:
            return "No preset fits this file. These fields are proposed from its names and values."
        return "No preset fits this file, and no column looks like a field."

    def __repr__(self) -> str:
        lines = [f"  {field}: {source}  # {self.reasons[field]}" for field, source in self.mapping.items()]
        return "\n".join([self._heading, *lines])

    def _repr_html_(self) -> str:
        def row(tag: str, *texts: str) -> str:
            return "".join(["<tr>", *(f'<{tag} style="text-align:left">{escape(t)}</{tag}>' for t in texts), "</tr>"])

        rows = "".join(row("td", field, source, self.reasons[field]) for field, source in self.mapping.items())
        table = f"<table>{row('th', 'Field', 'Column or formula', 'Why')}{rows}</table>" if rows else ""
        return f'<div class="mathjax_ignore tex2jax_ignore"><p>{escape(self._heading)}</p>{table}</div>'


def suggest(shape: Shape, sample: pl.DataFrame, fields: Mapping[str, FieldType], folder: Path) -> Suggestion:
    """Propose a mapping to `fields` for a file of this shape, whose first text rows are `sample`."""
    preset = recognise(shape, folder)
    if preset is None:
        proposals = _Proposer(shape, sample, fields).proposals()
        mapping = {field: source for field, (source, _) in proposals.items()}
        return Suggestion(None, mapping, {field: reason for field, (_, reason) in proposals.items()})
    stream = with_preset(DatastreamSettings(preset=preset), folder, shape)
    mapping = first_choices(stream.mapping)
    for iteration in stream.iterations:
        mapping |= {field: source for field, source in first_choices(iteration.mapping).items() if field not in mapping}
    reasons = {
        field: "From the preset."
        if source.startswith(("=", "item.")) or shape.find(source) is not None
        else "The preset needs this column, and the file lacks it. Export again with it."
        for field, source in mapping.items()
    }
    return Suggestion(preset, mapping, reasons)


Proposal = tuple[str, str]
"""A column or formula, and the reason for it."""


class _Proposer:
    def __init__(self, shape: Shape, sample: pl.DataFrame, fields: Mapping[str, FieldType]) -> None:
        self._sample = sample
        self._fields = fields
        self._positions = {column: at for at, column in enumerate(shape.columns)}
        self._kinds = {column: shape.kind(at) for column, at in self._positions.items()}
        self._plain = {column: plain(column) for column in shape.columns}

    def proposals(self) -> dict[str, Proposal]:
        rules = {"date": self._date, "timestamp": self._timestamp, "currency": self._currency, "cost": self._cost}
        found: dict[str, Proposal] = {}
        for field in self._fields:
            if field in MINOR_UNIT_FIELDS:
                proposal = self._money(field)
            else:
                proposal = rules[field]() if field in rules else self._by_name(field)
            if proposal:
                found[field] = proposal
        if "amount" in found and "transactionid" in found and "date" in found:
            found.setdefault("timestamp", (found["date"][0], "A transaction needs a time; the file has only the day."))
        if not {"amount", "timestamp"} <= found.keys():
            found.pop("transactionid", None)
        return {field: found[field] for field in self._fields if field in found}

    def _values(self, column: str) -> list[str]:
        values = self._sample.get_column(cell(self._positions[column]), default=pl.Series(dtype=pl.String))
        return [value.strip() for value in values if value]

    def _column(self, meaning: str, kinds: tuple[str, ...] = ()) -> str | None:
        """Return the column with the likeliest name for this meaning, among those whose values fit."""
        names = names_for(meaning)
        fitting = [
            column
            for column, name in self._plain.items()
            if name in names
            and (not kinds or self._kinds[column] in kinds)
            and not (kinds and any("%" in value for value in self._values(column)))
        ]
        return min(fitting, key=lambda column: names.index(self._plain[column]), default=None)

    def _by_name(self, field: str) -> Proposal | None:
        kinds = _KINDS.get(self._fields[field], ())
        column = self._column(field, kinds)
        if column is None:
            return None
        return _source(column), f"Its name fits, and it holds {self._kinds[column]}s." if kinds else "Its name fits."

    def _only(self, kind: str) -> Proposal | None:
        dated = [column for column, found in self._kinds.items() if found in _KINDS["date"]]
        if len(dated) == 1 and self._kinds[dated[0]] == kind and not _PERIOD.search(self._plain[dated[0]]):
            return _source(dated[0]), f"It is the only column that holds {kind}s."
        return None

    def _date(self) -> Proposal | None:
        start, end = self._column("date", _KINDS["date"]), self._column("end date", _KINDS["date"])
        if start and end and "start" in self._plain[start] and self._values(start) != self._values(end):
            return None
        return self._by_name("date") or self._only("date")

    def _timestamp(self) -> Proposal | None:
        day, time, zone = self._column("date", ("date",)), self._column("time"), self._column("zone")
        if not (day and time and all(map(_CLOCK.match, self._values(time)))):
            return self._by_name("timestamp") or self._only("timestamp")
        moment = f"TIMESTAMP({quoted(day)}, {quoted(time)})"
        if zone:
            return f"=CONVERT_TZ({moment}, {quoted(zone)}, 'UTC')", "Day, time and zone have a column each."
        return f"={moment}", "Day and time have a column each."

    def _cost(self) -> Proposal | None:
        column = self._column("cost", ("number",))
        if column and self._plain[column].endswith("micros"):
            return f"={quoted(column)} / 1000000", "Its name says that it counts millionths."
        return self._by_name("cost")

    def _currency_column(self) -> str | None:
        def holds_codes(column: str) -> bool:
            values = self._values(column) if self._kinds[column] == "text" else []
            return bool(values) and CURRENCY_CODES.issuperset(values) and set(values) != {"ALL"}

        coded = list(filter(holds_codes, self._positions))
        return self._column("currency") or (coded[0] if len(coded) == 1 else None)

    def _stated_currency(self, column: str) -> str | None:
        """Return the currency that a money column's name, or the sign on all its values, gives."""
        values = self._values(column)
        signed = (
            code for sign, code in _SIGNS.items() if sign in column or (values and all(sign in v for v in values))
        )
        return currency_in(column) or next(signed, None)

    def _currency(self) -> Proposal | None:
        money = next(filter(None, (self._column(name, ("number",)) for name in ("cost", "amount", "credit"))), None)
        if money and (code := self._stated_currency(money)):
            return f"='{code}'", f"{money!r} is in {code}."
        column = self._currency_column()
        return self._by_name("currency") or ((_source(column), "It holds currency codes.") if column else None)

    def _signed(self, column: str, reason: str) -> Proposal:
        """Give amounts that have no sign the one that another column states."""
        named = self._column("direction")
        unsigned = not any(_NEGATIVE.search(value) for value in self._values(column))
        for other in self._positions if unsigned else ():
            words = {value.upper() for value in self._values(other)}
            for out, into in _DIRECTIONS.items():
                if words == {out, into} or (other == named and words in ({out}, {into})):
                    sign = f"CASE UPPER(TRIM({quoted(other)})) WHEN '{out}' THEN -1 WHEN '{into}' THEN 1 END"
                    return f"{sign} * ABS({quoted(column)})", f"{reason} {other!r} gives its sign."
        return quoted(column), f"{reason} Check its sign against {named!r}." if named else reason

    def _money(self, field: str) -> Proposal | None:
        column = self._column(field, ("number",))
        credit, debit = (self._column(side, ("number", "empty")) for side in ("credit", "debit"))
        if column and self._plain[column].endswith("cents"):
            return f"=CAST({quoted(column)} AS SIGNED)", "Its name says that it is in cents."
        if column:
            value, reason = quoted(column), "Its name fits. It is taken for whole currency units, not cents."
            if field == "amount":
                value, reason = self._signed(column, reason)
        elif field == "amount" and credit and debit:
            column, reason = credit, "Money in and out have a column each."
            value = f"IFNULL({quoted(credit)}, 0) - ABS(IFNULL({quoted(debit)}, 0))"
        else:
            return None
        code, codes = self._stated_currency(column), self._currency_column()
        if not code and not codes:
            reason += " The file names no currency: put yours in place of EUR."
        currency = quoted(codes) if codes and not code else f"'{code or 'EUR'}'"
        return f"=TO_MINOR_UNITS({value}, {currency})", reason


def _source(column: str) -> str:
    return f"={quoted(column)}" if column.startswith("=") else column
