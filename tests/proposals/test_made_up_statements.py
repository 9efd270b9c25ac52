"""Statements are made from known transactions in many layouts. Truthful answers must give the true total.

BUNDLEKIT_SEEDS sets how many are tried.
"""

import os
import re
from dataclasses import dataclass
from itertools import groupby
from random import Random

import pytest

import bundlekit as bk

SEEDS = range(int(os.environ.get("BUNDLEKIT_SEEDS", "16")))
PROOFS = {
    "none": "<NA>",
    "running": "agrees with the running balance",
    "opening and closing": "agrees with the closing balance",
}


@dataclass(frozen=True)
class Transaction:
    day: int
    cents: int
    fee: int
    moved: bool
    foreign: bool


def money(cents):
    return f"{cents / 100:.2f}"


class Statement:
    """One file, and the person who knows what it means."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.signs = random.choice(["signed", "debit and credit", "two columns", "words"])
        self.has_fees, self.has_failures, self.has_foreign, self.has_subtotals = (random.random() < 0.4 for _ in "1234")
        self.balances = random.choice(list(PROOFS))
        self.fee_on_top = random.random() < 0.7
        self.names = {name: self.word() for name in ("sign", "in", "out", "good", "bad", "credit", "debit")}
        self.names |= {"fee": random.choice(["Fee", self.word()]), "status": random.choice(["Status", self.word()])}
        self.names |= random.choice([{}, {"good": "Completed", "bad": "Failed"}])
        self.transactions = self._transactions()

    def word(self):
        return "".join(self.random.choice("bgkmpvz") + self.random.choice("aeiou") for _ in range(4)).title()

    def _transactions(self):
        random, found = self.random, []
        for number in range(random.randint(4, 7) * 3):
            cents = random.randint(1000, 90000) * (random.choice([1, -1]) if number > 3 else (-1) ** number)
            fee = random.randint(10, 300) if self.has_fees and (number == 2 or random.random() < 0.5) else 0
            moved = not (self.has_failures and number > 3 and (number == 4 or random.random() < 0.2))
            found.append(Transaction(13 + number // 3, cents, fee, moved, self.has_foreign and number % 4 == 1))
        return found

    def moved(self, one):
        return (one.cents - one.fee * self.fee_on_top) * one.moved

    @property
    def total(self):
        return sum(map(self.moved, self.transactions))

    def _amount_cells(self, cents):
        names = self.names
        if self.signs == "signed":
            return {"Amount": money(cents)}
        if self.signs == "words":
            return {"Amount": money(abs(cents)), names["sign"]: names["in" if cents > 0 else "out"]}
        credit, debit = ("Credit", "Debit") if self.signs == "debit and credit" else (names["credit"], names["debit"])
        return {debit: money(-cents) * (cents < 0), credit: money(cents) * (cents > 0)}

    def _row(self, one, balance):
        row = {"Date": f"2026-03-{one.day}", "Description": f"{self.word()} {self.word()}", "Currency": "EUR"}
        row |= self._amount_cells(one.cents)
        if self.has_fees:
            row[self.names["fee"]] = money(one.fee)
        if self.has_failures:
            row[self.names["status"]] = self.names["good" if one.moved else "bad"]
        if self.has_foreign:
            row |= {
                "Original amount": money(one.cents * 11 // 10) * one.foreign,
                "Original currency": "USD" * one.foreign,
            }
        return row | ({"Balance": money(balance)} if self.balances == "running" else {})

    def _subtotal(self, rows):
        """It has a date and sums, and no label."""
        summed = {*self._amount_cells(1), self.names["fee"]} - {self.names["sign"]}
        sums = {name: money(sum(round(100 * float(row[name] or 0)) for row in rows)) for name in summed & {*rows[0]}}
        return dict.fromkeys(rows[0], "") | {"Date": rows[0]["Date"]} | sums

    def lines(self):
        opening = balance = self.random.randint(0, 500000)
        rows = [self._row(one, balance := balance + self.moved(one)) for one in self.transactions]
        days = [list(own) for _, own in groupby(rows[:: self.random.choice([1, -1])], lambda row: row["Date"])]
        rows = [row for own in days for row in [*own, *[self._subtotal(own)] * self.has_subtotals]]
        title = [f"Opening balance,{money(opening)}", f"Closing balance,{money(balance)}"]
        table = [",".join(cells) for cells in (rows[0], *(row.values() for row in rows))]
        return [*title * (self.balances == "opening and closing"), *table]

    def is_true(self, answer):
        names, label = self.names, answer.label
        if answer.kind != "proposal":
            return answer.kind == "total" and self.has_subtotals
        if answer.topic == "amount":
            return label in ("Amount", f"{names['credit']} less {names['debit']}")
        if answer.topic.startswith("fee in"):
            return label.startswith("Yes" if self.fee_on_top else "No")
        if answer.topic == "currency":
            return label.startswith(("EUR", "The one in column 'Currency'"))
        meanings = {"in": "counts as written", "good": "counts as written", "out": "money out", "bad": "moved no money"}
        truth = {names[name]: meaning for name, meaning in meanings.items()}
        said = [part.rpartition(": ") for part in label.split("; ")]
        return all(truth.get(word) == meaning for words, _, meaning in said for word in re.split(", | and ", words))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_proposal_and_truthful_answers_give_the_true_total(stream, seed):
    statement = Statement(seed)
    feed = stream(*statement.lines())
    feed.configure(**feed.suggest_mapping().settings)

    for _ in range(8):
        try:
            feed.process()
            break
        except bk.Question as question:
            assert statement.balances != "running", question
            truthful = list(filter(statement.is_true, question.answers))
            assert truthful, question
            feed.answer(truthful[0])

    assert feed.scan().collect()["amount"].sum() == statement.total
    assert str(feed.files()["proof"][0]) == PROOFS[statement.balances]
