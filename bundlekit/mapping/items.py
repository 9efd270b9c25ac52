"""The items of a `for_each`: the elements of a JSON array, or the occurrences of an XML element."""

from collections.abc import Collection, Iterator
from typing import Any, Final

import polars as pl

from bundlekit.errors import MappingError, closest
from bundlekit.formulas.compiler import POSITIONAL
from bundlekit.formulas.documents import ABSENT, as_text, load
from bundlekit.formulas.program import INDEX
from bundlekit.formulas.values import Value
from bundlekit.mapping.columns import FileColumns
from bundlekit.reading import is_blank
from bundlekit.reading.inference.nested import OWN_TEXT
from bundlekit.values.frames import cell

ITEM: Final = "item"

_BROKEN: Final = {INDEX: pl.UInt32(), "field": pl.String(), "value": pl.String(), "message": pl.String()}

Flat = dict[str, Any]
"""A record by dotted, lower-case keys. Its own value, if it is no object, has the key ''."""


def item_key(name: str) -> str | None:
    """Return `price` for `item.price`, '' for `item`, and None for any other name."""
    head, _, key = name.strip().casefold().partition(".")
    return key if head == ITEM else None


def _within(key: str, prefix: str) -> bool:
    return key == prefix or key.startswith(prefix + ".")


def _flattened(record: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    yield key, record
    if isinstance(record, dict):
        for name, value in record.items():
            yield from _flattened(value, key if name == OWN_TEXT else f"{key}.{name.strip().casefold()}".lstrip("."))


def _items_at(record: Flat, path: str) -> list[Flat]:
    """Return the items at a dotted path, looking inside arrays. A single element counts as an array of one."""
    for key, value in record.items():
        if isinstance(value, list) and _within(path, key):
            elements = [dict(_flattened(element)) for element in value if element is not None]
            rest = path[len(key) + 1 :]
            return [item for element in elements for item in _items_at(element, rest)] if rest else elements
    only = {key[len(path) + 1 :]: value for key, value in record.items() if value is not None and _within(key, path)}
    return [only] if only else []


class Items:
    """The columns that formulas can name under one `for_each`: the file's, and `item` with its keys."""

    def __init__(self, path: str, columns: FileColumns, prefix: str) -> None:
        self._label = f"for_each {path}"
        self._columns = columns
        self._prefix = prefix
        self._keys: dict[str, str] = {}
        self._positions = columns.shape.paths
        names = [name.casefold() for name in columns.shape.columns]
        self._path = path.strip().strip("`").casefold()
        if (match := POSITIONAL.fullmatch(self._path)) and 0 < int(match[1]) <= len(names):
            self._path = names[int(match[1]) - 1]
        self._holders = {
            cell(position): name
            for position, name in enumerate(names)
            if _within(name, self._path) or _within(self._path, name)
        }
        if not self._holders:
            raise columns.missing(path)

    @property
    def needs(self) -> Collection[str]:
        return self._holders.keys()

    def named(self, name: str) -> Value:
        key = item_key(name)
        if key is None:
            return self._columns.named(name)
        column = self._keys.setdefault(key, f"{self._prefix}{len(self._keys)}")
        position = self._positions.get(f"{self._path}.{key}" if key else self._path)
        if position is None:
            self._check_known(key)
        spelling = None if position is None else self._columns.spelling(position)
        return Value("text", pl.col(column), spelling=spelling, unscaled=True)

    def _check_known(self, key: str) -> None:
        """Refuse a key that no item of any file has. In a file without items, every key is accepted."""

        def keys_among(paths: Collection[str]) -> list[str]:
            return [path[len(self._path) + 1 :] for path in paths if path.startswith(f"{self._path}.")]

        own = keys_among(self._positions)
        known = own + keys_among(self._columns.spellings.elsewhere)
        if key and own and not any(_within(each, key) for each in known):
            problem = f"No item of {self._path} has the key {key!r}.{closest(key, known)}"
            raise MappingError(problem, column=f"{ITEM}.{key}")

    def numbered(self, number: int) -> Value:
        return self._columns.numbered(number)

    def any_in(self, columns: Collection[str]) -> bool:
        return any(name in columns for name in self._keys.values())

    def explode(self, rows: pl.DataFrame, wanted: Collection[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return a row per item, with INDEX and the wanted columns, and the failures of rows that hold no array."""
        owners: list[int] = []
        items: list[Flat] = []
        broken = []
        holders = rows.select(
            pl.when(~is_blank(pl.col(name))).then(name) if _within(self._path, key) else pl.col(name)
            for name, key in self._holders.items()
        )
        for index, cells in enumerate(holders.iter_rows()):
            try:
                found = _items_at(self._record(cells), self._path)
            except ValueError as error:
                broken.append((index, self._label, str(error), "Not a JSON array"))
            else:
                owners += [index] * len(found)
                items += found
        owner = pl.Series(INDEX, owners, dtype=pl.UInt32)
        inherited = [rows[name].gather(owner) for name in wanted if name in rows.columns]
        own = [
            pl.Series(name, [as_text(item.get(key)) or None for item in items], dtype=pl.String)
            for key, name in self._keys.items()
        ]
        return pl.DataFrame([owner, *inherited, *own]), pl.DataFrame(broken, schema=_BROKEN, orient="row")

    def _record(self, cells: tuple[str | None, ...]) -> Flat:
        """Return a row's cells on the `for_each` path, with JSON parsed. Raise ValueError(cell) if it is no JSON."""
        texts = {key: text for key, text in zip(self._holders.values(), cells, strict=True) if text is not None}
        record: Flat = dict(texts)
        for key, text in texts.items():
            if _within(self._path, key):
                document = load(text) if text.lstrip().startswith(("[", "{")) else ABSENT
                if document is not ABSENT:
                    record.update(_flattened(document, key))
                elif len(texts) == 1 and (key != self._path or "" not in self._keys):
                    raise ValueError(text)
        return record
