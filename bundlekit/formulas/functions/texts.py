"""Functions of text. They count characters from 1, and are case-sensitive."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Final

import polars as pl

from bundlekit.formulas import conversions as to
from bundlekit.formulas.table import Constant, Integer, Text, function
from bundlekit.formulas.values import CompileError, Scope, Value
from bundlekit.values.frames import per_distinct

MAX_BYTES: Final = 16 * 2**20
_MAX_PADDED: Final = 10_000
_FAR: Final = 2**31 - 1


def _text(expr: pl.Expr, *arguments: Value) -> Value:
    """Return text that is NULL where any of the arguments is."""
    present = [argument.expr.is_not_null() for argument in arguments if argument.constant is None]
    return Value("text", pl.when(*present).then(expr) if present else expr)


def _length(text: pl.Expr) -> pl.Expr:
    return text.str.len_chars().cast(pl.Int64)


def size(text: pl.Expr) -> pl.Expr:
    return text.str.len_bytes().cast(pl.Int64)


def within_limit(scope: Scope, text: pl.Expr, result_size: pl.Expr) -> pl.Expr:
    """Fail the rows whose result would be larger than a cell may be, before it is made."""
    fits = (result_size <= MAX_BYTES).fill_null(True)
    scope.refuse(~fits, "The result would be larger than 16 MB", text.str.head(100))
    return scope.stage(pl.when(fits).then(text))


@function("CONCAT(text, ...)", "CONCAT('ORD', '-', 1042)", "ORD-1042")
def _concat(scope: Scope, first: Text, *others: Text) -> Value:
    """Joins texts. NULL if any is NULL."""
    return Value("text", pl.concat_str(part.expr for part in (first, *others)))


@function("CONCAT_WS(separator, text, ...)", "CONCAT_WS('/', 'NL', NULL, 'brand')", "NL/brand")
def _concat_ws(scope: Scope, separator: Text, first: Text, *others: Text) -> Value:
    """Joins the texts that are not NULL, with a separator."""
    parts = [part.expr for part in (first, *others)]
    if isinstance(separator.constant, str):
        return Value("text", pl.concat_str(parts, separator=separator.constant, ignore_nulls=True))
    joined = pl.concat_str((separator.expr + part for part in parts), ignore_nulls=True)
    return _text(joined.str.strip_prefix(separator.expr), separator)


@function("REPLACE(text, old, new)", "REPLACE('NL12 TEST 01', ' ', '')", "NL12TEST01")
def _replace(scope: Scope, text: Text, old: Text, new: Text) -> Value:
    """Replaces every occurrence."""
    source, written = text.expr, isinstance(old.constant, str) and isinstance(new.constant, str)
    if not written or len(str(new.constant)) > len(str(old.constant)):
        growth = source.str.count_matches(old.expr, literal=True) * (size(new.expr) - size(old.expr))
        source = within_limit(scope, source, size(source) + growth)
    if written:
        return Value("text", source.str.replace_all(old.expr, new.expr, literal=True) if old.constant else source)
    replaced = source.str.split(old.expr).list.join(new.expr)
    return _text(pl.when(old.expr == "").then(source).otherwise(replaced), old, new)


@function("INSERT(text, start, count, new)", "INSERT('4111222233334444', 5, 8, '*')", "4111*4444")
def _insert(scope: Scope, text: Text, start: Integer, count: Integer, new: Text) -> Value:
    """Puts new text in the place of so many characters."""
    before = start.expr.clip(1, _FAR) - 1
    after = before + pl.when(count.expr >= 0).then(count.expr.clip(0, _FAR)).otherwise(_FAR)
    changed = text.expr.str.head(before) + new.expr + text.expr.str.slice(after)
    inside = start.expr.is_between(1, _length(text.expr))
    return _text(pl.when(inside).then(changed).otherwise(text.expr), start, count, new)


@function("LEFT(text, count)", "LEFT('settlement', 6)", "settle")
def _left(scope: Scope, text: Text, count: Integer) -> Value:
    """The first characters."""
    return Value("text", text.expr.str.head(count.expr.clip(0, _FAR)))


@function("RIGHT(text, count)", "RIGHT('4111********1234', 4)", "1234")
def _right(scope: Scope, text: Text, count: Integer) -> Value:
    """The last characters."""
    return Value("text", text.expr.str.tail(count.expr.clip(0, _FAR)))


@function("SUBSTRING(text, start[, count])", "SUBSTRING('INV-2024-0099', 5, 4)", "2024", also="SUBSTR MID")
def _substring(scope: Scope, text: Text, start: Integer, count: Integer | None = None) -> Value:
    """The characters from a position on. A negative start counts from the end."""
    count = count or to.number_literal(_FAR)
    first = start.expr.clip(-_FAR, _FAR)
    if isinstance(start.constant, int) and start.constant > 0:
        offset = first - 1
    else:
        from_end = _length(text.expr) + first
        offset = pl.when(first > 0).then(first - 1).when(from_end >= 0).then(from_end).otherwise(_FAR)
    return _text(text.expr.str.slice(offset, count.expr.clip(0, _FAR)), start, count)


@function("SUBSTRING_INDEX(text, separator, count)", "SUBSTRING_INDEX('NL_brand_q3', '_', 2)", "NL_brand")
def _substring_index(scope: Scope, text: Text, separator: Text, count: Integer) -> Value:
    """What stands before the count-th separator, or after it from the end if the count is negative."""
    parts, number = scope.stage(text.expr.str.split(separator.expr)), count.expr.clip(-_FAR, _FAR)
    if separator.constant and count.constant in (1, -1):
        return Value("text", parts.list.first() if count.constant == 1 else parts.list.last())
    offset = pl.when(number < 0).then((parts.list.len().cast(pl.Int64) + number).clip(0)).otherwise(0)
    joined = parts.list.slice(offset, number.abs().fill_null(0)).list.join(separator.expr)
    return _text(pl.when(separator.expr == "").then(text.expr.str.head(0)).otherwise(joined), separator, count)


@function("SPLIT_PART(text, separator, number)", "SPLIT_PART('NL_brand_q3', '_', 2)", "brand")
def _split_part(scope: Scope, text: Text, separator: Text, number: Integer) -> Value:
    """One part of the text, or '' if it has too few. A negative number counts from the end."""
    index = number.expr.clip(-_FAR, _FAR) - (number.expr > 0).cast(pl.Int64)
    part = text.expr.str.split(separator.expr).list.get(index, null_on_oob=True).fill_null("")
    return _text(pl.when(separator.expr == "").then(text.expr).otherwise(part), text, separator, number)


@function("LOCATE(part, text[, start])", "LOCATE('#', 'Order #88')", "7", also="POSITION")
def _locate(scope: Scope, part: Text, text: Text, start: Integer | None = None) -> Value:
    """Where the part first stands, or 0."""
    whole = scope.stage(text.expr)
    first = start.expr.clip(0, _FAR) if start else pl.lit(1, pl.Int64)
    rest = scope.stage(whole.str.slice((first - 1).clip(0)))
    before = pl.when(part.expr == "").then(0).otherwise(_length(rest.str.split(part.expr).list.first()))
    found = rest.str.contains(part.expr, literal=True)
    return Value(
        "integer", (found.cast(pl.Int64) * first.is_between(1, _length(whole) + 1)) * (first + before.fill_null(0))
    )


@function("INSTR(text, part)", "INSTR('Order #88', '#')", "7")
def _instr(scope: Scope, text: Text, part: Text) -> Value:
    """Where the part first stands, or 0."""
    return _locate(scope, part, text)


@function("FIND_IN_SET(part, list)", "FIND_IN_SET('BE', 'NL,BE,LU')", "2")
def _find_in_set(scope: Scope, part: Text, listed: Text) -> Value:
    """The place of the part in a list with commas, or 0."""
    pieces = scope.stage(scope.stage("," + listed.expr + ",").str.split(scope.stage("," + part.expr + ",")))
    found = (pieces.list.len() > 1) & (listed.expr != "") & ~part.expr.str.contains(",")
    return Value("integer", found.cast(pl.Int64) * (pieces.list.first().str.count_matches(",") + 1))


@function("STRCMP(text, other)", "STRCMP('a', 'b')", "-1")
def _strcmp(scope: Scope, text: Text, other: Text) -> Value:
    """-1, 0 or 1, as the text sorts before, with or after the other."""
    return Value("integer", (text.expr > other.expr).cast(pl.Int64) - (text.expr < other.expr).cast(pl.Int64))


def _recased(texts: pl.Series, upper: bool) -> pl.Series:
    """Change case letter for letter, as MySQL does: ß has no capital of its own, and stays."""

    def letter(old: str) -> str:
        new = old.upper() if upper else old.lower()[0]
        return new if len(new) == 1 else old

    recased = texts.str.to_uppercase() if upper else texts.str.to_lowercase()
    grown = (recased.str.len_chars() != texts.str.len_chars()).arg_true()
    if grown.is_empty():
        return recased
    mended = per_distinct(texts.gather(grown), lambda some: pl.Series(["".join(map(letter, each)) for each in some]))
    return recased.scatter(grown, mended)


@function("UPPER(text)", "UPPER('eur')", "EUR", also="UCASE")
def _upper(scope: Scope, text: Text) -> Value:
    """In capitals."""
    return Value("text", scope.program.call(_recased, [text.expr], True))


@function("LOWER(text)", "LOWER('Buyer@Example.COM')", "buyer@example.com", also="LCASE")
def _lower(scope: Scope, text: Text) -> Value:
    """In small letters."""
    return Value("text", scope.program.call(_recased, [text.expr], False))


def _without_spaces(scope: Scope, text: Value, strip: Callable[[pl.Expr], pl.Expr]) -> Value:
    """Spaces don't change what text means as a number or date, so it keeps its column's spelling."""
    return replace(text, expr=scope.stage(strip(text.expr)), constant=None)


@function("TRIM([[LEADING|TRAILING|BOTH] part FROM] text)", "TRIM(LEADING '0' FROM '004200')", "4200")
def _trim(scope: Scope, text: Text, part: Constant | None = None, side: Constant | None = None) -> Value:
    """Removes spaces, or repeats of a part, from the ends."""
    if part is None or side is None:
        return _without_spaces(scope, text, lambda expr: expr.str.strip_chars(" "))
    repeats = f"(?:{pl.escape_regex(str(part.constant))})+"
    trimmed = text.expr if side.constant == "TRAILING" else text.expr.str.replace(f"^{repeats}", "")
    return Value("text", trimmed if side.constant == "LEADING" else trimmed.str.replace(f"{repeats}$", ""))


@function("LTRIM(text)", "LTRIM('  paid')", "paid")
def _ltrim(scope: Scope, text: Text) -> Value:
    """Removes spaces from the start."""
    return _without_spaces(scope, text, lambda expr: expr.str.strip_chars_start(" "))


@function("RTRIM(text)", "RTRIM('paid  ')", "paid")
def _rtrim(scope: Scope, text: Text) -> Value:
    """Removes spaces from the end."""
    return _without_spaces(scope, text, lambda expr: expr.str.strip_chars_end(" "))


@function("LENGTH(text)", "LENGTH('café')", "5", also="OCTET_LENGTH")
def _bytes(scope: Scope, text: Text) -> Value:
    """The number of bytes in UTF-8."""
    return Value("integer", size(text.expr))


@function("CHAR_LENGTH(text)", "CHAR_LENGTH('café')", "4", also="CHARACTER_LENGTH LEN")
def _characters(scope: Scope, text: Text) -> Value:
    """The number of characters."""
    return Value("integer", _length(text.expr))


def _filling(scope: Scope, pad: pl.Expr, length: pl.Expr) -> pl.Expr:
    """Return so many characters of a text that is repeated."""
    length = scope.stage(length)
    message = f"Padding and repeating make at most {_MAX_PADDED:,} characters"
    length = scope.checked(pl.when(length <= _MAX_PADDED).then(length.clip(0)), message, length)
    times = length // _length(pad).clip(1) + 1
    return scope.stage(pad).repeat_by(times.fill_null(0)).list.join("").str.head(length)


def _padded(scope: Scope, text: Value, length: Value, pad: Value | None, at_start: bool) -> Value:
    pad = pad or to.text_literal(" ")
    width = scope.stage(pl.when(length.expr >= 0).then(length.expr.clip(0, _FAR)))
    filling, kept = _filling(scope, pad.expr, width - _length(text.expr)), text.expr.str.head(width)
    padded = scope.stage(filling + kept if at_start else kept + filling)
    return _text(pl.when(_length(padded) == width).then(padded), pad)


@function("LPAD(text, length[, pad])", "LPAD('42', 6, '0')", "000042")
def _lpad(scope: Scope, text: Text, length: Integer, pad: Text | None = None) -> Value:
    """Pads the start up to a length. Longer text is cut."""
    return _padded(scope, text, length, pad, at_start=True)


@function("RPAD(text, length[, pad])", "RPAD('42', 4, '0')", "4200")
def _rpad(scope: Scope, text: Text, length: Integer, pad: Text | None = None) -> Value:
    """Pads the end up to a length. Longer text is cut."""
    return _padded(scope, text, length, pad, at_start=False)


@function("REPEAT(text, count)", "REPEAT('0', 3)", "000")
def _repeat(scope: Scope, text: Text, count: Integer) -> Value:
    """The text so many times."""
    return Value("text", _filling(scope, text.expr, _length(text.expr) * count.expr.clip(0, _FAR)))


@function("SPACE(count)", "CONCAT('a', SPACE(1), 'b')", "a b")
def _space(scope: Scope, count: Integer) -> Value:
    """So many spaces."""
    return _repeat(scope, to.text_literal(" "), count)


@function("REVERSE(text)", "REVERSE('abc')", "cba")
def _reverse(scope: Scope, text: Text) -> Value:
    """From back to front."""
    return Value("text", text.expr.str.reverse())


@function("FORMAT(number, places)", "FORMAT(1234.5, 2)", "1,234.50")
def _format(scope: Scope, value: Value, places: Constant) -> Value:
    """A number as text, with commas between the thousands."""
    if not isinstance(places.constant, int) or not 0 <= places.constant <= 18:
        raise CompileError("FORMAT takes 0 to 18 places.")
    plain = to.text(scope, to.rounded(scope, to.number(scope, value), places.constant)).expr
    whole = plain.str.extract("([0-9]+)").str.reverse().str.replace_all("([0-9]{3})", "$1,").str.strip_suffix(",")
    return Value("text", plain.str.extract("^(-?)") + whole.str.reverse() + plain.str.extract(r"(\.[0-9]+|)$"))


def _digests(texts: pl.Series, algorithm: str) -> pl.Series:
    def digest(text: str) -> str:
        return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()

    return per_distinct(texts, lambda distinct: pl.Series(map(digest, distinct), dtype=pl.String))


@function("MD5(text)", "LEFT(MD5('abc'), 8)", "90015098")
def _md5(scope: Scope, text: Text) -> Value:
    """A checksum of 32 hexadecimal digits, for making an id from several columns."""
    return Value("text", scope.program.call(_digests, [text.expr], "md5"))


@function("SHA1(text)", "LEFT(SHA1('abc'), 8)", "a9993e36", also="SHA")
def _sha1(scope: Scope, text: Text) -> Value:
    """The SHA-1 hash in hexadecimal digits."""
    return Value("text", scope.program.call(_digests, [text.expr], "sha1"))


@function("SHA2(text, bits)", "LEFT(SHA2('abc', 256), 8)", "ba7816bf")
def _sha2(scope: Scope, text: Text, bits: Constant) -> Value:
    """The SHA-2 hash in hexadecimal digits."""
    if bits.kind != "integer" or bits.constant not in (224, 256, 384, 512):
        raise CompileError("SHA2 takes 224, 256, 384 or 512 bits.")
    return Value("text", scope.program.call(_digests, [text.expr], f"sha{bits.constant}"))
