"""Where CAMT.052, .053 and .054 documents keep their entries, and the balances that they state."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Final
from xml.etree.ElementTree import Element

from bundlekit.errors import ReadError
from bundlekit.reading.formats.statements import row_range
from bundlekit.reading.shape import Statement

ENTRIES: Final = {
    "BkToCstmrStmt": ("Stmt", "Ntry"),
    "BkToCstmrAcctRpt": ("Rpt", "Ntry"),
    "BkToCstmrDbtCdtNtfctn": ("Ntfctn", "Ntry"),
}
"""The path to the entries, by the name of the message."""

# Only booked balances fit the booked entries. An interim one closes a report that is sent during the day.
_OPENING: Final = ("OPBD", "PRCD")
_CLOSING: Final = ("CLBD", "ITBD")


def statements_in(elements: Iterable[Element]) -> list[Statement]:
    """Return the account, balances and rows of each Stmt, Rpt or Ntfctn element. Its tags have no namespace."""
    statements, before = [], 0
    for element in elements:
        count = len(element.findall("Ntry"))
        balances = {_text(each, "Tp/CdOrPrtry/Cd", "Tp/Cd"): each for each in element.findall("Bal")}
        opening, closing = (
            next((balances[code] for code in codes if code in balances), None) for codes in (_OPENING, _CLOSING)
        )
        currencies = (amount.get("Ccy") for amount in element.iterfind("Bal/Amt"))
        statements.append(
            Statement(
                account=_text(element, "Acct/Id/IBAN", "Acct/Id/Othr/Id"),
                currency=next(currencies, None) or _text(element, "Acct/Ccy"),
                opening=_amount(opening),
                opening_date=_day(opening),
                closing=_amount(closing),
                closing_date=_day(closing),
                rows=row_range(before, count),
            )
        )
        before += count
    return statements


def _text(element: Element, *paths: str) -> str | None:
    return next(filter(None, (element.findtext(path, "").strip() for path in paths)), None)


def _amount(balance: Element | None) -> Decimal | None:
    if balance is None or not (text := _text(balance, "Amt")):
        return None
    if not (text.isascii() and text.removeprefix("-").replace(".", "", 1).isdecimal()):
        raise ReadError(f"it states a balance of {text[:40]!r}, which is no number. Download it again.")
    return -abs(Decimal(text)) if _text(balance, "CdtDbtInd") == "DBIT" else Decimal(text)


def _day(balance: Element | None) -> date | None:
    try:
        return None if balance is None else date.fromisoformat((_text(balance, "Dt/Dt", "Dt/DtTm") or "")[:10])
    except ValueError:
        return None
