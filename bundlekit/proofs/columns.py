"""Which of a file's columns hold a running balance, a net amount, fees and the account."""

import re
from dataclasses import dataclass
from typing import Final

from bundlekit.reading import Shape
from bundlekit.reading.layout.labels import names_balance
from bundlekit.settings.models import ProofSettings

_NET: Final = re.compile(
    r"(?i)(?:(?:amount|total|montant|importe|importo|valor) )?(?:net|netto|neto|líquido)"
    r" ?(?:amount|total|betrag|bedrag)?(?: \(?(?:[A-Z]{3}|[$€£])\)?)?"
)
_FEE: Final = re.compile(
    r"(?i)^(?!.*(?:%|\b(?:rate|type|currency|percent|id|incl|excl|after|before|net)\b)).*"
    r"(?:\b(?:fees?|charges|commissions?|frais|comisión|comisiones|commissione|commissioni|tarifa|tariffa|taxa"
    r"|provision|spesen|prowizja|opłata|poplatek|avgift|gebyr)\b|gebühr|entgelt|transactiekosten)"
)
_ACCOUNT: Final = re.compile(
    r"(?i)(?:bank )?account ?(?:name|number|no\.?|id)?|product|wallet|iban(?:/bban)?|(?:auftrags)?konto(?:nummer)?"
    r"|rekening|compte|cuenta|conta|currency|währung|devise|moneda|moeda|divisa|munt|valuta"
)


def _words(column: str) -> str:
    return column[:100].replace("_", " ")


def names_net(column: str) -> bool:
    return _NET.fullmatch(_words(column)) is not None


def names_fee(column: str) -> bool:
    return _FEE.match(_words(column)) is not None


def account_columns(shape: Shape) -> list[int]:
    """Return the columns that tell apart the accounts of a file, each of which has a balance of its own."""
    named = (at for at, name in enumerate(shape.columns) if _ACCOUNT.fullmatch(_words(name)))
    return [at for at in named if shape.kind(at) in ("text", "number")]


@dataclass(frozen=True)
class ProofColumns:
    """Positions of columns. One that no setting names is found by its name, and must first show that it is one."""

    balance: int | None
    net: int | None
    fees: tuple[int, ...]
    accounts: tuple[int, ...]

    @staticmethod
    def of(shape: Shape, settings: ProofSettings) -> "ProofColumns":
        numbers = {at: name for at, name in enumerate(shape.columns) if shape.kind(at) == "number"}

        def first(names: list[str]) -> int | None:
            return next((at for at in map(shape.find, names) if at in numbers), None)

        balance = first([*settings.balance] or [name for name in numbers.values() if names_balance(name)])
        net = first([*settings.net] or [name for name in numbers.values() if names_net(name)])
        fees = tuple(at for at, name in numbers.items() if names_fee(name))
        return ProofColumns(balance, net, fees, tuple(account_columns(shape)) if balance is not None else ())
