"""A JSON document of any size, parsed piece by piece with ijson."""

import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, Final

import ijson

from bundlekit.errors import ReadError, Remedy
from bundlekit.reading import limits
from bundlekit.reading.source import Text
from bundlekit.values.json_text import json_text

_PIECE_BYTES: Final = 2**16
_NESTING: Final = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_HALF_CHARACTER: Final = re.compile("[\ud800-\udfff]")
_DECODER: Final = json.JSONDecoder(strict=False)

# Exports hold things that ijson refuses or garbles: NaN, Infinity, raw line breaks in text, half an emoji, and
# integers of thousands of digits. The first pattern runs up to such a token, and the second takes it.
_PLAIN: Final = rb'[^"\\\x00-\x1f]*+'
_ESCAPE: Final = rb"\\(?:[^u]|u(?![dD][89a-fA-F])|u[dD][89abAB]\w\w\\u[dD][c-fC-F])"
_STANDARD: Final = re.compile(
    rb'(?:[^"NI0-9-]*+(?:"%b(?:%b%b)*"|[0-9]{1,300}+(?=[^0-9])|-(?=[0-9])))*[^"NI0-9-]*' % (_PLAIN, _ESCAPE, _PLAIN)
)
_ODD: Final = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*"|NaN|-?Infinity|[0-9]++(?=(.))|-(?=[0-9])', re.DOTALL)
_CONSTANTS: Final = {b"NaN": b"null", b"Infinity": b'"Infinity"', b"-Infinity": b'"-Infinity"'}


class ArrayOutline(list[Any]):
    """An array in an outline. It holds one empty item of each kind that the array has: {}, [] or None."""

    length = 0
    keys: tuple[str, ...] = ()


class JsonStream:
    """Each method reads the document from its start. Numbers come as int or Decimal."""

    def __init__(self, text: Text) -> None:
        self._text = text

    def outline(self) -> Any:
        """Check the whole document, and return it with an `ArrayOutline` in the place of each array."""
        with self._errors():
            events = ijson.basic_parse(ijson.from_iter(self._pieces()))
            outline = _outline(events, ())
            deque(events, maxlen=0)
        return outline

    def items(self, array: ArrayOutline) -> Iterator[Any]:
        """Yield the items of an array of the outline."""
        count = 0
        for item in self._values(".".join([*array.keys, "item"])):
            count += 1
            yield item
        if count != array.length:
            raise ReadError(f"several of its lists have the path {'.'.join(array.keys)!r}.", Remedy("Rename one"))

    def whole(self) -> Any:
        """Return the document. Call `outline` first, which refuses one that is nested too deeply."""
        (document,) = self._values("")
        return document

    def _values(self, prefix: str) -> Iterator[Any]:
        with self._errors():
            yield from ijson.items(ijson.from_iter(self._pieces()), prefix)

    def _pieces(self) -> Iterator[bytes]:
        """Yield the document as standard JSON, in pieces that split no text."""
        rest = b""
        for chunk in chain(self._text.chunks(), [b" "]):
            data, at = rest + chunk, 0
            while at < len(data):
                standard = _STANDARD.match(data, at, at + _PIECE_BYTES)
                if standard and standard.end() > at:
                    piece, at = standard[0], standard.end()
                elif odd := _ODD.match(data, at):
                    piece, at = _standard_form(odd), odd.end()
                elif data[at] != ord('"') and not data[at:].isdigit() and len(data) - at > len(b"-Infinity"):
                    piece, at = data[at : at + _PIECE_BYTES], at + _PIECE_BYTES  # No JSON, as ijson will say.
                else:
                    break
                yield piece
            rest = data[at:]
            if len(rest) > limits.ROW_BYTES:
                raise ReadError(
                    f"it has a value of more than {limits.CELL_BYTES >> 20} MB, or a quote that is never closed.",
                    Remedy("Export it without that value, or download it again"),
                )
        yield rest

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self._text.decoding():
                yield
        except (ijson.JSONError, json.JSONDecodeError, ArithmeticError):
            raise self._first_error() from None

    def _first_error(self) -> ReadError:
        """ijson doesn't tell the line of an error, so give it the document again a line at a time."""
        line, problem = 1, "a text or number is malformed"

        def lines() -> Iterator[bytes]:
            nonlocal line
            for piece in self._pieces():
                for part in piece.splitlines(keepends=True):
                    yield part
                    line += part.endswith((b"\n", b"\r"))

        try:
            deque(ijson.basic_parse(ijson.from_iter(lines())), maxlen=0)
        except ijson.JSONError as error:
            said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            kind, near, *_ = [*said.replace("(right here)", "\n").splitlines(), ""]
            problem = kind.rpartition(": ")[2].rstrip(".") + (f" near {near.strip()!r}" if near.strip() else "")
        except (json.JSONDecodeError, ArithmeticError):
            pass
        return invalid_json(f"{problem} in line {line}", line)


def invalid_json(problem: str, line: int) -> ReadError:
    return ReadError(
        f"it is cut off, or no valid JSON: {problem}.", Remedy("Download it again, or correct that line"), line=line
    )


def _standard_form(token: re.Match[bytes]) -> bytes:
    if token[0].startswith(b'"'):
        text = _HALF_CHARACTER.sub("\ufffd", _DECODER.decode(token[0].decode()))
        return json_text(text).encode() + b"\n" * token[0].count(b"\n")
    # With an exponent, digits become a Decimal. ijson crashes on an integer that is longer than int() allows.
    is_long_integer = len(token[0]) > 300 and token[1] not in b".eE"
    return token[0] + b"e0" if is_long_integer else _CONSTANTS.get(token[0], token[0])


def _outline(events: Iterator[tuple[str, Any]], keys: tuple[str, ...]) -> Any:
    """Return the outline of the next value, and use up its events."""
    event, value = next(events)
    if event not in _NESTING:
        return value
    if len(keys) >= limits.DEPTH:
        raise limits.too_deep()
    if event == "start_array":
        return _array_outline(events, keys)
    members = {}
    for event, key in events:
        if event == "end_map":
            break
        members[key] = _outline(events, (*keys, key))
    return members


def _array_outline(events: Iterator[tuple[str, Any]], keys: tuple[str, ...]) -> ArrayOutline:
    outline, kinds, depth, deepest = ArrayOutline(), set(), 0, limits.DEPTH - len(keys)
    for event, _ in events:
        if not depth:
            if event == "end_array":
                break
            kinds.add(event)
            outline.length += 1
        if event in _NESTING:
            depth += _NESTING[event]
            if depth >= deepest:
                raise limits.too_deep()
    outline.extend({} if kind == "start_map" else [] if kind == "start_array" else None for kind in sorted(kinds))
    outline.keys = keys
    return outline
