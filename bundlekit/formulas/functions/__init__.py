"""The functions and operators, a module per family. Importing a module lists its entries."""

from bundlekit.formulas.functions import (
    casts,
    choices,
    comparisons,
    date_formats,
    date_parts,
    dates,
    numbers,
    objects,
    patterns,
    texts,
)
from bundlekit.formulas.table import ALIASES, FUNCTIONS, OPERATORS

__all__ = [
    "ALIASES",
    "FUNCTIONS",
    "OPERATORS",
    "casts",
    "choices",
    "comparisons",
    "date_formats",
    "date_parts",
    "dates",
    "numbers",
    "objects",
    "patterns",
    "texts",
]
