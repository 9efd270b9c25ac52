"""Formats that are recognised only so that the refusal can name them."""

import re
from typing import Final

from bundlekit.errors import ReadError

_EXPORT: Final = "Export it as CSV, xlsx, JSON, XML or Parquet."
_ASK_BANK: Final = "Download the statement as CAMT.053, MT940, OFX or CSV."
_UNPACK: Final = "Unpack it first."

_BY_BYTES: Final = {
    b"%PDF-": f"a PDF document, not a table. {_EXPORT} For a bank statement, CAMT.053, MT940 and OFX do too.",
    b"{\\rtf": f"an RTF document, not a table. {_EXPORT}",
    b"\x89PNG": f"an image, not a table. {_EXPORT}",
    b"\xff\xd8\xff": f"an image, not a table. {_EXPORT}",
    b"GIF89a": f"an image, not a table. {_EXPORT}",
    b"SQLite format 3\0": f"a database, not a table. {_EXPORT}",
    b"ARROW1\0": f"an Arrow or Feather file, which bundlekit can't read. {_EXPORT}",
    b"Obj\x01": f"an Avro file, which bundlekit can't read. {_EXPORT}",
    b"7z\xbc\xaf": f"a 7-Zip archive, not a table. {_UNPACK}",
    b"Rar!\x1a": f"a RAR archive, not a table. {_UNPACK}",
    b"BZh91AY": f"a bzip2 archive, not a table. {_UNPACK}",
    b"\xfd7zXZ": f"an xz archive, not a table. {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"a Zstandard archive, not a table. {_UNPACK}",
    b"-----BEGIN PGP MESSAGE": "encrypted with PGP. Decrypt it first.",
}
_STATEMENTS: Final = {
    r"(?i:!(?:Type:|Option:|Account\s*[\r\n]))": "a Quicken QIF file",
    r"01,[^,\n]*,[^,\n]*,\d{6},\d{3,4},.*/\s+(?:88,.*\s+)*02,": "a BAI2 statement",
    r"00000\d{9}05[ D]": "a CODA statement",
    r"11\d{30}[12]\d{17}": "a Norma 43 statement",
    r"01\d{5}.{4}\d{5}[A-Z]{3}\d.{14}\d{6} {50}": "a CFONB 120 statement",
    r"UNA:\+|UNB\+UNO": "an EDIFACT message",
}
_BY_TEXT: Final = {
    re.compile(
        r"(?i)(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html|head[ >]|body[ >]|table[ >]|h1|script)"
    ): (
        "a web page. If it is a login or error page, download the export again. If it shows your table,"
        " open it in a spreadsheet program and save it as xlsx."
    ),
    **{re.compile(start): f"{name}, which bundlekit can't read. {_ASK_BANK}" for start, name in _STATEMENTS.items()},
}
_CONTROL: Final = re.compile(r"[\x00-\x08\x0e-\x19]")


def refuse_unreadable(head: bytes, start: str) -> None:
    """Raise if a file's first bytes, or the text that they spell, show a format that has no reader."""
    for signature, refusal in _BY_BYTES.items():
        if head.startswith(signature):
            raise ReadError(f"it is {refusal}")
    if len(_CONTROL.findall(start, 0, 500)) > 2 + min(len(start), 500) // 25:
        raise ReadError(f"it is a binary file, not a table. {_EXPORT}")
    for pattern, refusal in _BY_TEXT.items():
        if pattern.match(start):
            raise ReadError(f"it is {refusal}")
