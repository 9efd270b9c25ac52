"""What a fetch gives: the rows, and an account of them."""

from dataclasses import dataclass, field
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from bundlekit.errors import UsageError, closest
from bundlekit.locations.paths import as_path
from bundlekit.output.display import Report, counted, to_pandas
from bundlekit.output.export import copy_parquet, export
from bundlekit.output.totals import currencies_of, measures_of, totals_of
from bundlekit.settings.fields import DT_DATASTREAM
from bundlekit.store import BlobStore, Fetched, StoredFile
from bundlekit.values.days import days_of, span, spans
from bundlekit.values.frames import DAY, MATCHED

if TYPE_CHECKING:
    import pandas as pd

    from bundlekit.output.charts import Chart


@dataclass(frozen=True)
class MemberResult:
    name: str
    extracts: list[str]
    files: list[int]
    rows: int
    filtered: int
    duplicates: int
    errors: int
    missing_days: list[date]


@dataclass(frozen=True, repr=False)
class FetchResult(Report):
    """The rows stay in the store until they are asked for."""

    _blobs: BlobStore
    _zone: str
    bundle: str
    start: date
    end: date
    file: StoredFile
    extracts: list[str]
    """The names of the extracts that the fetch made."""
    members: list[MemberResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.file.rows

    @property
    def missing_days(self) -> dict[str, list[date]]:
        """For each member, the days of the range for which it has nothing."""
        return {member.name: member.missing_days for member in self.members}

    def scan(self, extract: str | None = None) -> pl.LazyFrame:
        """Return the rows lazily: all of them, or those of one extract."""
        rows = self._stored()
        if extract is not None and extract not in self.extracts:
            raise UsageError(f"This fetch made no extract {extract!r}.{closest(extract, self.extracts)}")
        if extract is not None and not self._fetched.concatenated:
            day = sorted({matched for matched, _, _ in self._fetched.counts})[self.extracts.index(extract)]
            rows = rows.filter(pl.col(self._fetched.date_key or MATCHED) == day)
        return rows if self._fetched.date_key else rows.drop(DAY, MATCHED)

    def to_polars(self, extract: str | None = None) -> pl.DataFrame:
        return self.scan(extract).collect()

    def to_pandas(self, extract: str | None = None) -> "pd.DataFrame":
        return to_pandas(self.to_polars(extract))

    def export(self, path: str | PathLike[str], *, exact: bool = False, extract: str | None = None) -> Path:
        """Write the rows to a .csv, .parquet or .xlsx file. `exact` turns off CSV's guard against formulas."""
        if extract is None and self._fetched.date_key and as_path(path).suffix.lower() == ".parquet":
            with self._blobs.reading(self._blobs.original(self.file.hash)) as stored:
                return copy_parquet(stored, path)
        return export(self.scan(extract), path, exact=exact, zone=self._zone)

    def summary(self) -> "pd.DataFrame":
        """Return for each member its extracts, its rows, the rows left out, and the days that it lacks."""
        return to_pandas(self._summary())

    def totals(self) -> "pd.DataFrame":
        """Return the rows and the sum of each measure, per datastream and currency."""
        return to_pandas(self._totals())

    def coverage(self) -> "pd.DataFrame":
        """Return a row for each day of the range, which says for each member whether it has that day."""
        import pandas as pd

        days = days_of(self.start, self.end)
        missing = {name: set(lacking) for name, lacking in self.missing_days.items()}
        covered = {name: [day not in lacking for day in days] for name, lacking in missing.items()}
        return pd.DataFrame(covered, index=pd.Index(days, name="day"))

    def chart(self, measure: str | None = None) -> "Chart":
        """Draw a measure by day and datastream, apart for each currency. The default is cost, amount or rows."""
        from bundlekit.output.charts import daily_chart

        columns = self._fetched.columns
        known = [*measures_of(columns), "rows"]
        measure = measure or next(name for name in ("cost", "amount", *known) if name in known)
        if measure not in known:
            raise UsageError(f"{measure!r} can't be charted.{closest(measure, known)} Choose from {', '.join(known)}.")
        member = pl.col(DT_DATASTREAM) if self._fetched.mapped else pl.lit(self.bundle)
        rows = self._stored().with_columns(
            pl.col(self._fetched.date_key or DAY).alias(DAY), member.alias(DT_DATASTREAM)
        )
        daily = totals_of(rows, columns, by=[DAY, DT_DATASTREAM])
        currencies = [name for name in currencies_of(columns) if name in daily]
        currency = pl.concat_str(currencies, separator=" ", ignore_nulls=True) if currencies else pl.lit("")
        return daily_chart(daily.select(day=DAY, series=DT_DATASTREAM, currency=currency, value=measure), measure)

    def coverage_chart(self) -> "Chart":
        """Draw a calendar of the members by days."""
        from bundlekit.output.charts import coverage_chart

        return coverage_chart(days_of(self.start, self.end), self.missing_days)

    def to_dict(self) -> dict[str, Any]:
        facts = {"bundle": self.bundle, "start": self.start, "end": self.end, "rows": self.rows, "file": self.file.id}
        details = {"members": [vars(member) for member in self.members], "totals": self._totals().to_dicts()}
        return facts | {"extracts": self.extracts, **details, "notes": self.notes}

    @property
    def _fetched(self) -> Fetched:
        assert self.file.fetched
        return self.file.fetched

    def _stored(self) -> pl.LazyFrame:
        return self._blobs.scan([self._blobs.original(self.file.hash)])

    def _summary(self) -> pl.DataFrame:
        counts = ("rows", "filtered", "duplicates", "errors")
        return pl.DataFrame(
            {"datastream": member.name, "extracts": len(member.extracts)}
            | {name: getattr(member, name) for name in counts}
            | {"missing_days": spans(member.missing_days)}
            for member in self.members
        )

    def _totals(self) -> pl.DataFrame:
        totals = totals_of(self._stored(), self._fetched.columns, by=[DT_DATASTREAM] if self._fetched.mapped else [])
        return (
            totals.rename({DT_DATASTREAM: "datastream"})
            if self._fetched.mapped and "datastream" not in totals
            else totals
        )

    def _parts(self) -> list[str | pl.DataFrame]:
        headline = f"{self.bundle}, {span(self.start, self.end)}: {counted(self.rows, 'row')}"
        return [f"{headline} in {counted(len(self.extracts), 'extract')}.", self._summary(), *self.notes]
