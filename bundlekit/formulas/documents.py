"""JSON text in cells, read so that numbers keep their digits."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Final

import polars as pl

from bundlekit.values.frames import per_distinct
from bundlekit.values.json_text import MAX_DEPTH, Number, json_text

NOT_JSON: Final = "Not valid JSON"
ABSENT: Final = object()


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER: Final = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=_refuse_constant)


def load(text: str) -> Any:
    """Return the document in a text, or ABSENT if it holds none."""
    try:
        document = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text or text.count("[") + text.count("{") > MAX_DEPTH:
            # Half a surrogate pair is no text, and writing checks the depth.
            json_text(document).encode()
    except (ValueError, RecursionError):
        return ABSENT
    return document


def as_text(document: Any) -> str | None:
    """Return a part of a document as a cell: text without quotes, and NULL for null."""
    if document is None or document is ABSENT:
        return None
    return str(document) if isinstance(document, str) else json_text(document)


def each_document(texts: pl.Series, work: Callable[..., str | None], *options: Any) -> pl.Series:
    """Apply `work(document, *options)` to every text. The result is NULL where a text is no JSON."""

    def apply(distinct: Sequence[str] | pl.Series) -> pl.Series:
        documents = map(load, distinct)
        return pl.Series([None if each is ABSENT else work(each, *options) for each in documents], dtype=pl.String)

    return per_distinct(texts, apply)
