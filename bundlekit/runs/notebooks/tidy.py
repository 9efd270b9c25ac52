"""A pandas frame as a notebook's report should show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from bundlekit.output.display import Report, counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Tidy(Report):
    rows: pl.DataFrame
    more: int

    def _parts(self) -> Iterator[str | pl.DataFrame]:
        yield self.rows if self.rows.height else "No rows."
        if self.more:
            yield f"... and {counted(self.more, 'more row')}."


def tidy(frame: "pd.DataFrame", most: int = 20) -> Tidy:
    """Show the first rows with thousands marks, without decimals' trailing zeros, and without the index."""
    return Tidy(pl.from_pandas(frame.head(most)), max(0, len(frame) - most))
