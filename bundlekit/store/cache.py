"""Remembers what comparing rows gave, so that a call compares only the files that are new to it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final

_VERSIONS: Final = 2
"""A table and a fetch may see other files, so each slot keeps a result for both."""


@dataclass
class Cache:
    """A slot names what was compared, and a fingerprint the rows that it then had. Results are plain data."""

    stored: dict[str, str]
    changed: set[str] = field(default_factory=set)

    def get(self, slot: str, fingerprint: str) -> Any:
        return next((entry["result"] for entry in self._entries(slot) if entry["of"] == fingerprint), None)

    def put(self, slot: str, fingerprint: str, result: object, keys: Iterable[str] = ()) -> None:
        """`keys` are the stored files that the result refers to."""
        entry = {"of": fingerprint, "result": result} | ({"files": listed} if (listed := list(keys)) else {})
        self.stored[slot] = json.dumps([entry, *self._entries(slot)][:_VERSIONS], separators=(",", ":"))
        self.changed.add(slot)

    @property
    def keys(self) -> set[str]:
        slots = (slot for slot, text in self.stored.items() if '"files":' in text)
        return {key for slot in slots for entry in self._entries(slot) for key in entry.get("files", ())}

    @property
    def changes(self) -> Mapping[tuple[str, str], str]:
        return {("cache", slot): self.stored[slot] for slot in self.changed}

    def _entries(self, slot: str) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = json.loads(self.stored.get(slot, "[]"))
        return entries
