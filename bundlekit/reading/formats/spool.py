"""Columns of text that wait, compressed, in a temporary file until all of a table's columns are known."""

import io
import weakref
from collections.abc import Collection, Iterator, Mapping
from tempfile import SpooledTemporaryFile

import polars as pl

from bundlekit.values.json_text import Number

Columns = Mapping[str, list[str | None]]

_BYTES_IN_MEMORY = 16 * 2**20


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 - it lives as long as this object
        self._parts: list[tuple[int, tuple[str, ...], int]] = []
        weakref.finalize(self, self._file.close)

    def add(self, height: int, columns: Columns) -> None:
        """Keep some rows, and which of their cells are stored numbers."""
        texts = {f"text{at}": pl.Series(cells, dtype=pl.String) for at, cells in enumerate(columns.values())}
        numbers = {f"number{at}": _are_numbers(cells) for at, cells in enumerate(columns.values())}
        packed = io.BytesIO()
        pl.DataFrame(texts | numbers).write_ipc(packed, compression="zstd")
        self._parts.append((height, tuple(columns), self._file.write(packed.getbuffer())))

    def parts(self, with_comma: Collection[str]) -> Iterator[tuple[int, Columns]]:
        """Yield what was added. In the named columns, stored numbers get a decimal comma like the text among them."""
        self._file.seek(0)
        for height, names, size in self._parts:
            rows = pl.read_ipc(self._file.read(size))
            columns = {}
            for at, name in enumerate(names):
                texts = rows[f"text{at}"]
                if name in with_comma:
                    texts = texts.str.replace(".", ",", literal=True).zip_with(rows[f"number{at}"], texts)
                columns[name] = texts.to_list()
            yield height, columns


def _are_numbers(cells: list[str | None]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1:
        return pl.Series([type(text) is Number for text in cells])
    return pl.repeat(Number in kinds, len(cells), eager=True)
