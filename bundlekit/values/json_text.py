"""The one JSON writer. The standard library's can write a Decimal only as a float or as text."""

from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from json.encoder import encode_basestring, encode_basestring_ascii
from math import isfinite
from typing import Any, Final

from bundlekit.values.numbers import plain_digits

MAX_DEPTH: Final = 100
_LONGEST_EXPONENT: Final = 400
_CONTAINERS: Final = (dict, list, tuple)


class Number(str):
    """The digits of a number that its format stores as one, with a decimal point. It is written without quotes."""

    __slots__ = ()


class TooDeep(ValueError):
    """A value is nested more than MAX_DEPTH levels deep."""


def digits_of(number: Decimal) -> str:
    """Write a number with all of its digits, and without an exponent unless that would take hundreds of zeros."""
    text = str(number)
    return f"{number:f}" if "E" in text and abs(number.adjusted()) < _LONGEST_EXPONENT else text


@dataclass(frozen=True)
class JsonWriter:
    ascii_only: bool = False
    indent: int = 0
    quote_decimals: bool = False
    """For programs that would read a number as a float. Trailing zeros are dropped."""

    def write(self, value: Any, depth: int = 0) -> str:
        """Return a value as JSON. Dates are ISO text, bytes are hex, and any other object is its `str`."""
        quoted = encode_basestring_ascii if self.ascii_only else encode_basestring
        kind = type(value)
        if kind is str:
            return quoted(value)
        if kind is Number or kind is int:
            return str(value)
        if kind is Decimal and value.is_finite():
            return quoted(plain_digits(value)) if self.quote_decimals else digits_of(value)
        if isinstance(value, _CONTAINERS):
            if depth >= MAX_DEPTH:
                raise TooDeep
            if not isinstance(value, dict):
                return self._joined("[]", [self.write(item, depth + 1) for item in value], depth)
            colon = ": " if self.indent else ":"
            pairs = [f"{quoted(str(key))}{colon}{self.write(item, depth + 1)}" for key, item in value.items()]
            return self._joined("{}", pairs, depth)
        if value is None:
            return "null"
        if isinstance(value, int):
            return str(value).lower()
        if isinstance(value, float) and isfinite(value):
            return digits_of(Decimal(str(value)))
        if isinstance(value, date | time):
            return quoted(value.isoformat())
        return quoted(value.hex() if isinstance(value, bytes | memoryview) else str(value))

    def _joined(self, brackets: str, items: list[str], depth: int) -> str:
        if not (self.indent and items):
            return brackets[0] + ",".join(items) + brackets[1]
        outer = "\n" + " " * self.indent * depth
        inner = outer + " " * self.indent
        return brackets[0] + inner + f",{inner}".join(items) + outer + brackets[1]


json_text: Final = JsonWriter().write
