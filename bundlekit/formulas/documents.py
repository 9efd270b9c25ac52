"""JSON text, read and written so that numbers keep their digits."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Final

import polars as pl

from bundlekit.formulas.program import per_distinct

NOT_JSON: Final = "Not valid JSON"
ABSENT: Final = object()


class Digits(str):
    """A JSON number as it was written."""


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER: Final = json.JSONDecoder(parse_float=Digits, parse_int=Digits, parse_constant=_refuse_constant)
_MAX_DEPTH: Final = 100


def load(text: str) -> Any:
    """Return the document in a text, or ABSENT if it holds none."""
    try:
        document = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text or text.count("[") + text.count("{") > _MAX_DEPTH:
            # Half a surrogate pair is no text, and writing checks the depth.
            dump(document).encode()
    except (ValueError, RecursionError):
        return ABSENT
    return document


def dump(document: Any, depth: int = 0) -> str:
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(document, Digits):
        return str(document)
    if isinstance(document, dict):
        return "{" + ",".join(f"{dump(key)}:{dump(value, depth + 1)}" for key, value in document.items()) + "}"
    if isinstance(document, list):
        return "[" + ",".join(dump(value, depth + 1) for value in document) + "]"
    return json.dumps(document, ensure_ascii=False)


def as_text(document: Any) -> str | None:
    """Return a part of a document as a cell: text without quotes, and NULL for null."""
    if document is None or document is ABSENT:
        return None
    return str(document) if isinstance(document, str) else dump(document)


def each_document(texts: pl.Series, work: Callable[..., str | None], *options: Any) -> pl.Series:
    """Apply `work(document, *options)` to every text. The result is NULL where a text is no JSON."""

    def apply(distinct: Sequence[str] | pl.Series) -> pl.Series:
        documents = map(load, distinct)
        return pl.Series([None if each is ABSENT else work(each, *options) for each in documents], dtype=pl.String)

    return per_distinct(texts, apply)
