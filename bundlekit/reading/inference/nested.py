"""The keys and values inside cells that hold a JSON array or object, which a `for_each` can reach."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final

import polars as pl
import pyarrow as pa

from bundlekit.reading import limits
from bundlekit.reading.cells import raw_bytes
from bundlekit.values.json_text import Number

OWN_TEXT: Final = "#text"
"""The key of an XML element's text, where it has attributes too."""

_MAX_PATHS: Final = 1000
_SAMPLE: Final = 100
_DECODER: Final = json.JSONDecoder(parse_float=Number, parse_int=Number)
_TEXT: Final = r'"(?:[^"\\]|\\.)*"'
_NUMBER: Final = "-?[0-9][0-9.eE+-]*"


def _outlines(cells: pl.Series) -> pl.Series:
    """Return a hash of each cell without its values."""
    for values, rest in (
        (rf'":\s*{_TEXT}', '":""'),
        (rf'":\s*{_NUMBER}', '":0'),
        (rf"\[\s*{_TEXT}(?:,\s*{_TEXT})*\s*\]", '[""]'),
        (rf"\[\s*{_NUMBER}(?:,\s*{_NUMBER})*\s*\]", "[0]"),
    ):
        cells = cells.str.replace_all(values, rest)
    return cells.hash()


def _walk(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > limits.DEPTH:
        raise ValueError(path)
    yield path, value
    if isinstance(value, list):
        for element in value:
            yield from _walk(element, path, depth + 1)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _walk(member, path if key == OWN_TEXT else f"{path}.{key.strip().casefold()}", depth + 1)


class NestedValues:
    """A sample of the values under each dotted path of one column. It stays empty if the keys are data, such as ids."""

    def __init__(self, name: str) -> None:
        self.texts: defaultdict[str, set[str]] = defaultdict(set)
        self.with_numbers: set[str] = set()
        self._name = name.casefold()
        self._outlines: set[int] = set()
        self._endless = False

    def see(self, column: pa.Array) -> None:
        """Parse the first cells, and after those only a cell whose outline, without its values, is new."""
        raw = raw_bytes(column)
        if self._endless or (b"[" not in raw and b"{" not in raw):
            return
        cells = pl.Series(column)
        cells = cells.filter(cells.str.contains(r'^\s*(?:\{\s*"|\[\s*(?:[{\["]|[-0-9.]+\s*(?:,|\]\s*$)))'))
        sample = [] if self._outlines else cells.head(_SAMPLE).to_list()
        outlines = _outlines(cells)
        for index in outlines.arg_unique():
            if outlines[index] not in self._outlines:
                self._outlines.add(outlines[index])
                sample.append(cells[index])
        for text in sample:
            self._parse(text)
            if len(self.texts) > _MAX_PATHS:
                self.texts.clear()
                self._endless = True
                return

    def _parse(self, text: str) -> None:
        try:
            for path, value in _walk(_DECODER.decode(text), self._name):
                texts = self.texts[path.encode(errors="replace").decode()]
                if isinstance(value, Number):
                    self.with_numbers.add(path)
                elif isinstance(value, str) and len(texts) < _SAMPLE:
                    texts.add(value[:200].encode(errors="replace").decode())
        except (ValueError, RecursionError):
            # The mapper reports a cell that is no JSON, if it needs the cell.
            return
