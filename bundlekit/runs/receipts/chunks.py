"""Keeps the long lists of receipts as compressed chunks, which runs share.

A daily run lists nearly the same files and totals as the one before. Such a list or dict is cut where its content
says so, so an added, changed or dropped entry changes only its own chunk. It is then written as
`{"$chunks": [name, ...], "$entries": 1095}`, and a long list of names is cut in the same way.
"""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Final

from bundlekit.errors import Remedy, RunError
from bundlekit.store import write_atomically

CHUNKS: Final = "chunks"

_NAMES, _COUNT = "$chunks", "$entries"
_ENDING: Final = ".json.gz"
_INLINE_BYTES: Final = 2_000
_FEWEST, _USUAL, _MOST = 8, 32, 256
"""The entries of a chunk."""


def _text(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _is_reference(entry: dict[str, Any]) -> bool:
    return entry.keys() == {_NAMES, _COUNT} and isinstance(entry[_COUNT], int)


def _cut(entries: Sequence[Any]) -> Iterator[Sequence[Any]]:
    start = 0
    for end, entry in enumerate(entries, 1):
        at_mark = end - start >= _FEWEST and zlib.crc32(_text(entry)) % _USUAL == 0
        if at_mark or end - start == _MOST or end == len(entries):
            yield entries[start:end]
            start = end


class ChunkStore:
    """The chunks of all runs in one runs/ folder. A chunk's name is the SHA-256 of its JSON."""

    def __init__(self, runs: Path) -> None:
        self.folder = runs / CHUNKS

    def packed(self, value: Any) -> Any:
        """Store the long lists and dicts in plain data, and return it with references in their place."""
        if not isinstance(value, list | dict) or len(_text(value)) <= _INLINE_BYTES:
            return value
        if isinstance(value, dict):
            entries: list[Any] = [(key, self.packed(item)) for key, item in value.items()]
        else:
            entries = [self.packed(item) for item in value]
        kind = type(value)
        if len(entries) <= 2 * _FEWEST:
            return kind(entries)
        return {_NAMES: self.packed([self._put(kind(part)) for part in _cut(entries)]), _COUNT: len(entries)}

    def unpacked(self, text: bytes) -> Any:
        """Parse JSON, with what each reference stands for in its place."""
        return json.loads(text, object_hook=self._expanded)

    def visit(self, text: bytes, see: Callable[[dict[str, Any]], None], seen: set[str]) -> None:
        """Call `see` with each JSON object of a text and of its chunks. `seen` keeps a chunk from being read twice."""

        def hook(entry: dict[str, Any]) -> Any:
            if not _is_reference(entry):
                see(entry)
                return None
            new = [name for name in entry[_NAMES] if name not in seen]
            seen.update(new)
            parts = [json.loads(self._get(name), object_hook=hook) for name in new]
            # If these are names themselves, the reference around this one visits them next.
            return [item for part in parts if isinstance(part, list) for item in part]

        json.loads(text, object_hook=hook)

    def keep_only(self, names: Collection[str]) -> int:
        """Remove all other chunks, and return their size."""
        unused = [path for path in self.folder.glob(f"*{_ENDING}") if path.name.removesuffix(_ENDING) not in names]
        size = sum(path.stat().st_size for path in unused)
        for path in unused:
            path.unlink()
        return size

    def _expanded(self, entry: dict[str, Any]) -> Any:
        if not _is_reference(entry):
            return entry
        parts = [self.unpacked(self._get(name)) for name in entry[_NAMES]]
        if all(isinstance(part, dict) for part in parts):
            return {key: item for part in parts for key, item in part.items()}
        return [item for part in parts for item in part]

    def _put(self, part: object) -> str:
        text = _text(part)
        name = sha256(text).hexdigest()
        # A chunk that is there but damaged is written again, which mends the earlier runs too.
        with suppress(RunError):
            self._get(name)
            return name
        self.folder.mkdir(exist_ok=True)
        write_atomically(self.folder / f"{name}{_ENDING}", gzip.compress(text, mtime=0))
        return name

    def _get(self, name: object) -> bytes:
        path = self.folder / f"{name}{_ENDING}"
        # Receipts travel, so a name is checked before it is used as a path.
        if re.fullmatch("[0-9a-f]{64}", str(name)):
            with suppress(OSError, EOFError, zlib.error):
                if sha256(text := gzip.decompress(path.read_bytes())).hexdigest() == name:
                    return text
        raise RunError(
            f"A receipt needs {path}, which is missing or damaged.",
            Remedy(f"Put back a copy of it, and move {CHUNKS}/ along with a run's folder"),
        )
