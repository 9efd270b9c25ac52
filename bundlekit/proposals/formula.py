"""An amount as it is made from a row's columns: its value for the sample, and its formula and filters."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bundlekit.presets.fitting import quoted
from bundlekit.proposals.columns import Figures, Mask, SampleColumn
from bundlekit.proposals.words import FACTORS, Effect

Effects = Mapping[str, Effect]
"""What each of a column's words does to the amount."""


@dataclass(frozen=True)
class Term:
    column: SampleColumn
    factor: int = 1
    """0 stands for money out, in a column whose own sign has not shown yet."""

    @staticmethod
    def deducting(column: SampleColumn) -> "Term":
        """Take a column for money out, whether it is written with a minus or without."""
        return Term(column, -column.usual_sign)

    @property
    def figures(self) -> Figures:
        return self.column.figures * self.factor if self.factor else -abs(self.column.figures)

    @property
    def text(self) -> str:
        value = f"IFNULL({quoted(self.column.name)}, 0)"
        return {1: f"+ {value}", -1: f"- {value}", 0: f"- ABS({value})"}[self.factor]


Terms = tuple[Term, ...]


def total_of(terms: Terms) -> Figures:
    total: Figures = np.sum([term.figures for term in terms], axis=0, dtype=np.int64)
    return total


@dataclass(frozen=True)
class Amount:
    terms: Terms
    """One column, or money in and money out."""
    fees: Terms = ()
    effects: Mapping[SampleColumn, Effects] = field(default_factory=dict)

    @property
    def sign_column(self) -> SampleColumn | None:
        return next((column for column, effects in self.effects.items() if "out" in effects.values()), None)

    @property
    def counting(self) -> Mask:
        """The rows that moved money."""
        rows = np.ones(len(self.terms[0].figures), bool)
        for column, effects in self.effects.items():
            for word in column.words.keys() & {word for word, effect in effects.items() if effect == "none"}:
                rows &= ~column.words[word]
        return rows

    @property
    def figures(self) -> Figures:
        values = total_of(self.terms)
        if column := self.sign_column:
            for word, rows in column.words.items():
                values[rows] *= FACTORS[self.effects[column].get(word, "in")]
        return (values + total_of(self.fees)) * self.counting

    @property
    def text(self) -> str:
        """The formula in major units."""
        first, *others = self.terms
        value = " ".join(term.text for term in self.terms).removeprefix("+ ")
        if not others and first.factor == 1:
            value = quoted(first.column.name)
        if column := self.sign_column:
            out = _listed(self.effects[column], "out")
            value = (
                f"IF({_one_of(column, self.effects[column])} IN ({out}), -1, 1) * {f'({value})' if others else value}"
            )
        return " ".join([value, *(fee.text for fee in self.fees)])

    @property
    def filters(self) -> list[str]:
        """Conditions that drop the rows which moved no money. A word that is new in a later file is a row error."""
        found = []
        for column, effects in self.effects.items():
            if dropped := _listed(effects, "none"):
                found.append(f"{_one_of(column, effects)} NOT IN ({dropped})")
            elif column is not self.sign_column:
                found.append(f"{_one_of(column, effects)} IS NOT NULL")
        return found


def guards(condition: str, column: str) -> bool:
    """Return whether a filter is one that a proposal made for this column."""
    return condition.startswith(f"ONE_OF({quoted(column)},")


def _one_of(column: SampleColumn, effects: Effects) -> str:
    return f"ONE_OF({quoted(column.name)}, {_listed(effects, *FACTORS)})"


def _listed(effects: Effects, *wanted: Effect) -> str:
    words = (word.replace("\\", "\\\\").replace("'", "\\'") for word, effect in effects.items() if effect in wanted)
    return ", ".join(f"'{word}'" for word in words)
