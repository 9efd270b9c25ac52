"""What every format's reader hands over."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from bundlekit.values.numbers import Mark

Typed = Mapping[int, tuple[Mark, ...]]
"""The columns that the format itself stores as numbers, with their possible marks, or as dates, with none."""


@dataclass
class TextTable:
    """A file's data rows. The notes are complete once the batches have been read."""

    columns: tuple[str, ...]
    batches: Iterable[pa.RecordBatch]
    notes: dict[str, Any]
    typed: Typed = field(default_factory=dict)
