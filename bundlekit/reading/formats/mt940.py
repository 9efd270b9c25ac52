"""SWIFT MT940 bank statements, and MT942 interim reports."""

import io
import logging
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, Final

import mt940

from bundlekit.errors import ReadError
from bundlekit.reading.formats.statements import Entry, plain_number, statement_table
from bundlekit.reading.shape import Statement
from bundlekit.reading.source import Text
from bundlekit.reading.table import TextTable
from bundlekit.settings.models import ReadSettings

_COLUMNS: Final = (
    "Account",
    "Statement number",
    "Booking date",
    "Value date",
    "Debit/credit mark",
    "Amount",
    "Currency",
    "Transaction type",
    "Customer reference",
    "Bank reference",
    "Supplementary details",
    "Counterparty",
    "Counterparty account",
    "End-to-end reference",
    "Details",
)
_LINE_LENGTH: Final = 65
_DECIMAL_POINT: Final = re.compile(r"(?m)^(:6[012][FM]?:[^\n,.]*?[DC][A-Z0-9]*\d)\.")
_ENVELOPE: Final = re.compile(r"(?m)^-?\}.*$|^.*\{4:|[\x01\x03]")

# The library logs each line that it can't parse, and then raises.
logging.getLogger("mt940").addHandler(logging.NullHandler())


def read(text: Text, settings: ReadSettings) -> TextTable:
    content = _ENVELOPE.sub("", re.sub(r"\r\n?", "\n", text.read()))
    # Some banks write 12.50 for 12,50, which the library would read as 12.
    content = _DECIMAL_POINT.sub(r"\1,", content)
    processors = {"post_statement": [*mt940.models.Transactions.DEFAULT_PROCESSORS["post_statement"], _with_type]}
    try:
        statements = mt940.parse_statements(io.StringIO(content), processors=processors, options=mt940.Options.all())
    except (RuntimeError, ValueError, ArithmeticError) as error:
        fault = f"can't make out {str(error.args[-1])[:80]!r}" if isinstance(error, RuntimeError) else "has a bad value"
        raise ReadError(f"it is an MT940 statement, and the reader {fault}. Download it again.") from None
    return statement_table("mt940", _COLUMNS, "Amount", map(_statement, statements))


def _with_type(_statement: Any, _tag: Any, _parts: Any, entry: dict[str, Any]) -> dict[str, Any]:
    """Fill in a missing transaction type, without which the library lets the next entry overwrite this one."""
    return entry | {"id": entry.get("id") or " "}


def _statement(parsed: mt940.models.Transactions) -> tuple[Statement, list[Entry]]:
    opening, closing = _balance(parsed.data, "opening"), _balance(parsed.data, "closing")
    if opening and not closing:
        name = parsed.data.get("transaction_reference")
        raise ReadError(f"it is cut off: the statement {name!r} has no closing balance. Download it again.")
    statement = Statement(
        account=_line(parsed.data.get("account_identification")),
        currency=parsed.currency,
        opening=opening and opening.amount.amount,
        opening_date=opening and date.fromordinal(opening.date.toordinal()),
        closing=closing and closing.amount.amount,
        closing_date=closing and date.fromordinal(closing.date.toordinal()),
    )
    return statement, [_entry(each.data, statement, parsed.data.get("statement_number")) for each in parsed]


def _balance(statement: Mapping[str, Any], side: str) -> Any:
    found = (statement.get(f"{kind}{side}_balance") for kind in ("final_", "", "intermediate_"))
    return next(filter(None, found), None)


def _entry(entry: Mapping[str, Any], statement: Statement, number: str | None) -> Entry:
    # The library splits the structured details of German banks into their parts.
    texts = ("transaction_details", "posting_text", "purpose", "additional_purpose")
    return (
        statement.account,
        number,
        entry.get("entry_date", entry["date"]).isoformat(),
        entry["date"].isoformat(),
        entry["status"].upper(),
        plain_number(entry["amount"].amount),
        statement.currency,
        *(_line(entry.get(key)) for key in ("id", "customer_reference", "bank_reference", "extra_details")),
        *(_line(entry.get(key)) for key in ("applicant_name", "applicant_iban", "end_to_end_reference")),
        " ".join(filter(None, (_line(entry.get(key)) for key in texts))),
    )


def _line(text: str | None) -> str | None:
    """Join the lines of a field. A full line goes on in the next without a space."""
    lines = (text or "").split("\n")
    return " ".join("".join(line if len(line) == _LINE_LENGTH else f"{line} " for line in lines).split()) or None
