"""Numbers as exports spell them. One grammar serves single values in Python and whole columns in Polars."""

import re
from decimal import Decimal
from functools import cache, lru_cache
from typing import Final, Literal

import polars as pl
from iso4217 import Currency

Mark = Literal[".", ","]
MARKS: Final[tuple[Mark, ...]] = (".", ",")

# A spreadsheet's accounting format shows nothing as `$-` or `-   €`.
_ACCOUNTING = [(" " * gap).join(pair) for sign in "$€£" for pair in ((sign, "-"), ("-", sign)) for gap in range(4)]
PLACEHOLDERS: Final = frozenset(
    ["", "-", "--", "---", "–", "—", "−", "N/A", "n/a", "NULL", "null", "NaN", "nan", *_ACCOUNTING]
)

_SPACE = "[ \t\r\n\u00a0\u2009\u202f\u200e\u200f]*"
_MINUS = "-−–"
_NO_CENTS = f"[{_MINUS}]{{1,2}}"
"""The dash of `5,-` and `Fr. 5.-` is no minus sign."""
CURRENCY_CODES: Final = frozenset(currency.code for currency in Currency if currency.code)
_CODES = "|".join(sorted(CURRENCY_CODES))
_CURRENCY = rf"(?:[A-Z]{{0,3}}[$¢-¥֏৳฿₠-₿￥円元]|{_CODES}|[Kk]r\.?|S?Fr\.?|Rs\.?|R[pM]|zł|Kč|Ft|lei|TL|Euro?)"
_SCALE_FOR_INTEGERS = 18


@cache
def _grammar(mark: Mark) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    grouped = [rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+" for between in (group, "[ \u00a0\u2009\u202f]", "['’]")]
    if mark == ".":
        grouped.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # India's lakhs and crores
    fraction = f"(?:{point}(?:{_NO_CENTS}|[0-9]*))?"
    digits = rf"(?:(?:[0-9]+|{'|'.join(grouped)}){fraction}|{point}[0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?"
    before, after = f"(?:{_CURRENCY}{_SPACE})?", f"(?:{_SPACE}(?:{_CURRENCY}|%))?"
    sign = f"[{_MINUS}+]"
    forms = (
        f"(?:{sign}{_SPACE})?{before}{digits}{after}",
        f"{_CURRENCY}{_SPACE}{sign}{_SPACE}{digits}{after}",
        f"{before}{digits}{_SPACE}{sign}{after}",
        f"{before}{digits}{_SPACE}{_CURRENCY}{_SPACE}{sign}",
        rf"{before}\({_SPACE}{before}{digits}{after}{_SPACE}\){after}",
    )
    # Spreadsheet-safe exports put an apostrophe before a sign.
    return f"^{_SPACE}'?(?:{'|'.join(forms)}){_SPACE}$"


@cache
def _matcher(mark: Mark) -> re.Pattern[str]:
    return re.compile(_grammar(mark))


_PLAIN = re.compile(r"-?(?:(?P<either>[1-9][0-9]{0,2}[.,][0-9]{3})|[0-9]+(?:(?P<mark>[.,])[0-9]+)?)")
_ONLY: Final[dict[str | None, tuple[Mark, ...]]] = {None: (), ".": (".",), ",": (",",)}
_HAS_MARK = re.compile("[.,][0-9]")
_HAS_DIGIT = re.compile("[0-9]")
_WORD_OR_DATE = re.compile("[A-Za-z]{5}|[/:]|[0-9]-[0-9]")


def marks_of(text: str) -> tuple[Mark, ...] | None:
    """Return the decimal marks under which a text is a number: none if it holds no mark, None if it is no number."""
    if plain := _PLAIN.fullmatch(text):
        return MARKS if plain["either"] else _ONLY[plain["mark"]]
    may_be_one = len(text) < 80 and _HAS_DIGIT.search(text) and not _WORD_OR_DATE.search(text)
    return _marks_by_grammar(text) if may_be_one else None


@lru_cache(maxsize=4096)
def _marks_by_grammar(text: str) -> tuple[Mark, ...] | None:
    marks = tuple(mark for mark in MARKS if _matcher(mark).match(text))
    if not marks:
        return None
    return marks if _HAS_MARK.search(text) else ()


def is_blank(text: pl.Expr) -> pl.Expr:
    """Return whether a cell is NULL, spaces, or a placeholder such as ` --`."""
    return text.str.strip_chars().is_in(sorted(PLACEHOLDERS)).fill_null(True)


def to_decimals(texts: pl.Series, mark: Mark | None, scale: int) -> pl.Series:
    """Read a column's numbers. Without a mark, only values that can't be misunderstood are read."""
    dtype = pl.Decimal(38, scale)
    if mark == ".":
        values = texts.cast(dtype, strict=False)
    elif mark == ",":
        plain = texts.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        values = plain.cast(dtype, strict=False)
    else:
        values = texts.cast(pl.Int64, strict=False).cast(dtype, strict=False)
    if values.null_count() == texts.null_count():
        return values
    rest = (values.is_null() & texts.is_not_null()).arg_true()
    spelled = texts.gather(rest).to_frame("text").select(_spelled(pl.col("text"), mark, dtype)).to_series()
    return values.scatter(rest, spelled)


def to_integers(texts: pl.Series, mark: Mark | None) -> pl.Series:
    """Read a column's whole numbers: 12.0 is 12, and 12.5 is NULL."""
    values = texts.cast(pl.Int64, strict=False)
    if values.null_count() == texts.null_count():
        return values
    rest = (values.is_null() & texts.is_not_null()).arg_true()
    exact = to_decimals(texts.gather(rest), mark, _SCALE_FOR_INTEGERS).to_frame("exact")
    whole = pl.when(pl.col("exact") == pl.col("exact").truncate(0)).then(pl.col("exact").cast(pl.Int64, strict=False))
    return values.scatter(rest, exact.select(whole).to_series())


def _spelled(text: pl.Expr, mark: Mark | None, dtype: pl.Decimal) -> pl.Expr:
    if mark is None:
        point, comma = _spelled(text, ".", dtype), _spelled(text, ",", dtype)
        return pl.when((point == comma).fill_null(True)).then(pl.coalesce(point, comma))
    # The dot of "kr." or "Fr." is no decimal mark.
    bare = text.str.replace(r"([rs])\.", "$1")
    digits = bare.str.extract("([.,]?[0-9](?:[^A-Za-z]*[0-9])?)").str.replace_all(f"[^0-9{mark}]", "")
    exponent = bare.str.extract("[0-9.,][eE]([-+]?[0-9]+)").cast(pl.Int32, strict=False).fill_null(0)
    percent = text.str.contains("%", literal=True).cast(pl.Int32)
    negative = text.str.replace(f"[0-9][.,]{_NO_CENTS}", "").str.contains(f"(?:^|[^eE])[{_MINUS}(]")
    plain = pl.concat_str(
        pl.when(negative).then(pl.lit("-")).otherwise(pl.lit("")),
        digits.str.replace(",", ".", literal=True),
        pl.lit("e"),
        exponent - 2 * percent,
    )
    return pl.when(text.str.contains(_grammar(mark))).then(plain.cast(dtype, strict=False))


def plain_digits(number: int | Decimal) -> str:
    """Write a number exactly, with no exponent and no trailing zeros."""
    digits = f"{Decimal(number):f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits
