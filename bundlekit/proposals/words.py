"""What the words in a column of signs, types or statuses mean for a row's amount."""

from collections.abc import Collection
from typing import Final, Literal

from bundlekit.proposals.vocabulary import folded

Effect = Literal["in", "out", "none"]
"""A row's amount counts as it is written, counts as money out, or doesn't count."""

FACTORS: Final[dict[Effect, int]] = {"in": 1, "out": -1, "none": 0}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split(", "))


_OUT: Final = _words(
    "debit, dr, dbit, db, debet, debito, soll, af, out, outgoing, outflow, money out, withdrawal, expense, expenses, "
    "ausgabe, ausgang, belastung, cargo, saida, uscita, addebito, uit, refund, chargeback, fee, -, -1, "
    "支出"
)
_IN: Final = _words(
    "credit, cr, crdt, kredit, credito, haben, bij, in, incoming, inflow, money in, deposit, income, einnahme, "
    "eingang, gutschrift, abono, ingreso, entrada, entrata, accredito, +, +1, 收入"
)
_SELLERS: Final = _words("refund, chargeback, fee")
"""These are money out beside a sale. Beside a purchase, a refund is money in."""
_SALES: Final = _words("sale, sales, charge, capture, order")
_LETTERS: Final = (("d", "c"), ("d", "k"), ("s", "h"), ("-1", "1"))
"""Money out and money in. Alone, each could mean anything."""

PENDING: Final = _words(
    "pending, vorgemerkt, umsatz vorgemerkt, ausstehend, pdng, en attente, pendiente, pendente, reserved, reserverat, "
    "reservert"
)
"""The statuses of a transaction that is yet to be booked."""
_NO_MONEY: Final = PENDING | _words(
    "failed, declined, denied, rejected, reverted, canceled, cancelled, void, voided, expired, error, scheduled, "
    "unpaid, draft, abgelehnt, fehlgeschlagen, refuse, echoue, annule, rechazado, fallido, cancelado, recusado, "
    "mislukt, geweigerd, geannuleerd, rifiutato, annullato"
)
_MONEY: Final = _words(
    "completed, complete, booked, book, posted, settled, cleared, paid, succeeded, success, successful, captured, "
    "processed, executed, done, ok, reconciled, gebucht, umsatz gebucht, abgeschlossen, erfolgreich, bezahlt, "
    "ausgefuhrt, termine, effectue, paye, completado, pagado, concluido, pago, voltooid, betaald, geboekt, completato, "
    "eseguito, contabilizzato, bokford, bokfort"
)


def direction_of(word: str, among: Collection[str], *, named: bool) -> Effect | None:
    """Return a word's direction. `named`: its column is called `Direction` or the like, so one letter is enough."""
    own, others = folded(word).rstrip("."), {folded(each).rstrip(".") for each in among}
    for pair in _LETTERS:
        if own in pair and (others == set(pair) or (named and others <= set(pair))):
            return "out" if own == pair[0] else "in"
    if own in _SELLERS | _SALES:
        return None if not (others & _SALES and others & _SELLERS) else "in" if own in _SALES else "out"
    if own in ("-", "-1") and not others & _IN and not named:
        return None
    return "out" if own in _OUT else "in" if own in _IN else None


def may_be_a_direction(word: str) -> bool:
    return any(folded(word) in pair for pair in _LETTERS[:-1])


def status_of(word: str) -> Effect | None:
    own = folded(word)
    return "none" if own in _NO_MONEY else "in" if own in _MONEY else None
