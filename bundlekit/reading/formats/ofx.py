"""OFX bank and credit card statements in versions 1 and 2. QFX and QBO files are OFX too."""

import io
import re
from datetime import date
from typing import Any, Final

from ofxparse import AccountType, OfxParser
from ofxparse.ofxparse import OfxParserException

from bundlekit.errors import ReadError
from bundlekit.reading.formats.statements import Entry, plain_number, statement_table
from bundlekit.reading.shape import Statement
from bundlekit.reading.source import Text
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings

_COLUMNS: Final = ("ACCTID", "CURDEF", "FITID", "TRNTYPE", "DTPOSTED", "DTUSER", "TRNAMT", "CHECKNUM", "NAME", "MEMO")
_BODY: Final = re.compile(r"(?is)<OFX(?:\s[^<>]*)?>(.*)</OFX>")
_VALUE: Final = re.compile(r"<([\w.]+)>\s*+([^<]+)(?:</\1>)?")
_EMPTY: Final = re.compile(
    r"(?i)<(NAME|MEMO|FITID|TRNTYPE|CHECKNUM|SIC|DT\w+|BALAMT|CURDEF|LANGUAGE)\s*(?:/>|>\s*+(?:</\1>|(?=<[^!])))"
)
_MOMENT: Final = re.compile(
    r"(?P<day>\d{8})(?:(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?P<fraction>\.\d{1,6})?)?[\d.:\s]*"
    r"(?:\[(?P<offset>[-+]?\d{1,2}(?:\.\d+)?)?[^\]]*\])?"
)


class _Parser(OfxParser):  # type: ignore[misc]
    @classmethod
    def parseOfxDateTime(cls, text: str) -> str:
        """Return a date or time in ISO form. The library's own method converts to UTC, which loses the bank's day."""
        parts = _MOMENT.fullmatch(text)
        if not parts:
            return text
        day = "{}-{}-{}".format(parts["day"][:4], parts["day"][4:6], parts["day"][6:])
        if not parts["hour"]:
            return day
        time = f"{parts['hour']}:{parts['minute']}:{parts['second'] or '00'}{parts['fraction'] or ''}"
        return f"{day} {time}{_offset(parts['offset']) if parts['offset'] else ''}"

    @classmethod
    def parseTransaction(cls, element: Any) -> Any:
        """Also accept an entry without an id, and read the currency of one that is not in the account's."""
        if not element.find("fitid"):
            element.append(fitid := type(element)(name="fitid"))
            fitid.append(" ")
        entry = super().parseTransaction(element)
        symbol = (currency := element.find("currency")) and currency.find("cursym")
        entry.currency = symbol.get_text().strip() if symbol else None
        return entry


def _offset(hours: str) -> str:
    whole, _, part = hours.lstrip("+-").partition(".")
    # India is +5.5 by the standard, and +5.30 at some banks.
    minutes = int(part) if part in ("30", "45") else round(float(f"0.{part}0") * 60)
    return f"{'-' if hours.startswith('-') else '+'}{int(whole):02}:{minutes:02}"


def read(text: Text, settings: ReadSettings) -> TextTable:
    body = _BODY.search(text.read())
    if not body:
        raise ReadError("it is cut off: its OFX element doesn't end. Download it again.")
    # Version 1 leaves elements open. The library closes them too, but in a time that grows with the square.
    closed = _VALUE.sub(r"<\1>\2</\1>", _EMPTY.sub("", body[1]))
    try:
        document = _Parser.parse(io.BytesIO(f"ENCODING:UTF-8\n\n<OFX>{closed}</OFX>".encode()), fail_fast=False)
    except (OfxParserException, ValueError, ArithmeticError, LookupError, AttributeError, TypeError, RecursionError):
        raise ReadError("it is no valid OFX. Download it again, or export it as CSV.") from None
    if any(account.type == AccountType.Investment for account in document.accounts):
        raise ReadError("it is an OFX investment statement, and only bank and card statements are read. Export a CSV.")
    if not document.accounts:
        said = getattr(document, "status", {}).get("message") or getattr(document.signon, "message", None)
        raise ReadError(f"it is an OFX reply without a statement{f': {said[:200]}' if said else ''}. Export it again.")
    return statement_table("ofx", _COLUMNS, "TRNAMT", map(_statement, document.accounts))


def _statement(account: Any) -> tuple[Statement, list[Entry]]:
    parsed = account.statement
    for discarded in parsed.discarded_entries:
        raise ReadError(f"one of its OFX transactions is damaged: {discarded['error'][:200]}. Download it again.")
    statement = Statement(
        account=account.account_id or None,
        currency=(account.curdef or "").upper() or None,
        closing=getattr(parsed, "balance", None),
        closing_date=_day(getattr(parsed, "balance_date", "")),
    )
    return statement, [_entry(entry, statement) for entry in parsed.transactions]


def _day(moment: str) -> date | None:
    try:
        return date.fromisoformat(moment[:10])
    except ValueError:
        return None


def _entry(entry: Any, statement: Statement) -> Entry:
    return (
        statement.account,
        entry.currency or statement.currency,
        entry.id,
        entry.type.upper(),
        entry.date,
        entry.user_date,
        plain_number(entry.amount) if entry.amount else "0",
        entry.checknum,
        entry.payee,
        entry.memo,
    )
