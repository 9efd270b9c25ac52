"""Works out a reconciliation: every row of both sides with its group, status and explanation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import polars as pl

from bundlekit.errors import UsageError
from bundlekit.reconciling.columns import (
    BY_AMOUNT,
    CATEGORY,
    DIFFERENCE,
    GROUP,
    ITEM,
    MATCHING_DAY,
    NOTE,
    ORIGIN,
    RULE,
    STATUS,
    STATUSES,
)
from bundlekit.reconciling.decisions import Located, apply_matches, locate_explanations
from bundlekit.reconciling.explaining import categories, datastream_name, decision_notes, reason_notes, side_name
from bundlekit.reconciling.gaps import Gap, gap_notes, gaps_of
from bundlekit.reconciling.matching import Matching, age_on
from bundlekit.reconciling.ordering import order_by_date
from bundlekit.reconciling.plan import SHOWN_FIELDS
from bundlekit.reconciling.reversals import pair_reversals, with_first_days
from bundlekit.reconciling.rules import RULES
from bundlekit.reconciling.sides import SideSources, by_file, read_sides
from bundlekit.settings.fields import DT_FILE, DT_ROW
from bundlekit.store import Decision
from bundlekit.values.frames import DAY, ROW

LISTED: Final = (
    *("side", "datastream", "transactionid", "date", "amount", "currency", "status", "group", "rule", "difference"),
    *("age", "category", "note", "kind", "description", DT_FILE, DT_ROW),
)
_BY_AMOUNT: Final = "Matched by amount and day alone."


@dataclass(frozen=True, eq=False)
class MatchedItems:
    sources: SideSources
    rows: pl.DataFrame
    """The sides' rows, with the columns of `reconciling.columns`."""
    remarks: pl.DataFrame
    """ITEM, CATEGORY and NOTE, for the rows that have one."""
    names: Sequence[pl.LazyFrame]
    matches: Located
    explanations: Located
    gaps: list[Gap]
    notes: list[str]

    @cached_property
    def lapsed(self) -> list[int]:
        """The ids of the decisions whose rows have changed."""
        return sorted({*self.matches.lapsed["decision"], *self.explanations.lapsed["decision"]})

    def of_status(self, *statuses: str) -> pl.DataFrame:
        """Return the rows of some statuses, or all."""
        if unknown := [one for one in statuses if one not in STATUSES]:
            raise UsageError(f"There is no status {unknown[0]!r}. The statuses are {', '.join(STATUSES)}.")
        return self.rows.filter(pl.col(STATUS).is_in(statuses)) if statuses else self.rows

    def listing(self, rows: pl.DataFrame, *, by_date: bool = False) -> pl.DataFrame:
        """Return some of the rows under their names for people."""
        return pl.DataFrame(list(self.columns(rows, by_date=by_date))).select(LISTED)

    def columns(self, rows: pl.DataFrame, *, by_date: bool) -> Iterator[pl.Series]:
        """Yield a listing's columns one by one, so that sorting or converting it needs no second copy of it all."""
        rows, columns = self._shown(rows)
        order = order_by_date(rows, columns) if by_date and rows.height else None
        for name in list(columns):
            column = columns.pop(name)
            read = rows.select(column.meta.root_names())
            yield (read if order is None else read[order]).select(column.alias(name)).to_series()

    def _shown(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Expr]]:
        """Return a listing's columns with the rows to take them from. The largest come first, to keep the peak low."""
        names = pl.concat(self.names)
        if rows.height < self.rows.height // 2:
            names = names.filter(pl.col(GROUP).is_in(rows[GROUP].drop_nulls().implode()))
        group, remarks = names.collect(), self.remarks
        places = self._places(group[GROUP], rows[GROUP]), self._places(remarks[ITEM], rows[ITEM])
        notes = pl.concat([remarks[NOTE], pl.Series([_BY_AMOUNT])])
        return rows.with_columns(places), {
            "group": pl.lit(group["group"]).gather(pl.col(GROUP)),
            **{name: pl.col(name).cast(pl.String) for name in ("transactionid", "description", "currency", "kind")},
            DT_FILE: by_file(self.sources.labels),
            "datastream": datastream_name(self.sources),
            "side": side_name(),
            "status": pl.col(STATUS).cast(pl.String),
            "rule": pl.col(RULE).cast(pl.String),
            "category": pl.lit(remarks[CATEGORY]).gather(pl.col(ITEM)),
            "note": pl.lit(notes).gather(pl.coalesce(ITEM, pl.when(BY_AMOUNT).then(pl.lit(remarks.height, pl.UInt32)))),
            "date": pl.col(DAY),
            "amount": pl.col("amount"),
            "difference": pl.col(DIFFERENCE),
            "age": age_on(self.sources.days[1]),
            DT_ROW: pl.col(ROW),
        }

    def _places(self, known: pl.Series, items: pl.Series) -> pl.Series:
        """Return where each item stands among the known ones, or NULL. Items are positions, so this needs no join."""
        places = np.full(self.rows.height, len(known), np.uint32)
        places[known.to_numpy()] = np.arange(len(known))
        found = pl.Series(places).gather(items)
        return pl.select(pl.when(found < len(known)).then(found)).to_series().alias(items.name)


def match_items(sources: SideSources, decisions: Sequence[Decision]) -> MatchedItems:
    by_amount = any(not RULES[rule.how].keys for rule in sources.plan.settings.rules)
    rows, notes = read_sides(sources, sources.clues if by_amount else ())
    by_kind = {kind: [one for one in decisions if one.kind == kind] for kind in ("match", "explain")}
    matching = Matching(sources.plan, with_first_days(sources, rows), sources.labels)
    pair_reversals(sources, matching)
    matches = apply_matches(sources, matching, by_kind["match"])
    for number, rule in enumerate(sources.plan.settings.rules, 1):
        matching.apply(number, rule)
    rows = matching.outcome(sources.days[1])
    explanations = locate_explanations(sources, rows, by_kind["explain"])
    unsettled, gaps = rows.filter(pl.col(STATUS) != "matched"), list(gaps_of(sources))
    explained = categories(sources, unsettled, explanations, by_kind["explain"])
    unexplained = unsettled.join(explained, on=ITEM, how="anti")
    noted = pl.concat(
        [
            *decision_notes(matches, by_kind["match"]),
            *decision_notes(explanations, by_kind["explain"]),
            reason_notes(matching, unexplained),
            *gap_notes(sources, unexplained, gaps),
        ]
    )
    noted = noted.group_by(ITEM).agg(pl.col(NOTE).str.join(" "))
    remarks = explained.join(noted, on=ITEM, how="full", coalesce=True)
    if explained.height:
        status = pl.when(pl.col(ITEM).is_in(explained[ITEM].implode())).then(pl.lit("explained", rows[STATUS].dtype))
        rows = rows.with_columns(status.otherwise(STATUS).alias(STATUS))
    rows = rows.drop(MATCHING_DAY, ORIGIN, *(set(sources.plan.types).intersection(rows.columns) - set(SHOWN_FIELDS)))
    return MatchedItems(sources, rows, remarks, matching.names, matches, explanations, gaps, notes)
