"""Rows against the opening and closing balances of a file's statements."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Final

import polars as pl

from bundlekit.proofs.figures import AMOUNT, CURRENCY, LEFT_OUT, as_whole, readings, spelled
from bundlekit.reading import Statement
from bundlekit.store import BalancePeriod, Difference, Proof
from bundlekit.values.frames import DAY, ROW

TOPIC: Final = "the closing balance"
_ALL_ROWS: Final = (0, 2**62)


class StatementCheck:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = statements
        spans = [(at, *(each.rows or _ALL_ROWS), each.currency) for at, each in enumerate(statements)]
        schema = {"statement": pl.Int64(), "first": pl.Int64(), "last": pl.Int64(), "own": pl.String()}
        self._spans = pl.DataFrame(spans, schema, orient="row").filter(pl.col("first") <= pl.col("last")).sort("first")
        self._sums: pl.DataFrame | None = None

    def see(self, rows: pl.DataFrame) -> None:
        left_out = pl.col(LEFT_OUT)
        rows = rows.join_asof(self._spans, left_on=ROW, right_on="first", check_sortedness=False)
        sums = rows.filter(pl.col(ROW) <= pl.col("last")).select(
            "statement",
            *(pl.when("kept").then(value).alias(f"sum {name}") for name, value in readings().items()),
            below=pl.when(left_out < 0).then(left_out),
            above=pl.when(left_out > 0).then(left_out),
            # What a row in another currency, or one that failed, did to the balance is not known.
            unknown=((pl.col(AMOUNT).is_null() & left_out.is_null()) | (pl.col(CURRENCY) != pl.col("own"))).cast(int),
            start=DAY,
            end=DAY,
        )
        sums = pl.concat([sums] if self._sums is None else [self._sums, sums])
        figures = pl.exclude("start", "end").sum()
        self._sums = sums.group_by("statement").agg(figures, pl.min("start"), pl.max("end"))

    def result(self) -> Proof:
        seen = {} if self._sums is None else self._sums.rows_by_key("statement", named=True, unique=True)
        pairs = [(statement, seen.get(at, {})) for at, statement in enumerate(self._statements)]
        periods = tuple(filter(None, (_period(*pair) for pair in pairs)))
        verdicts = [_verdict(*pair) for pair in pairs]
        if differences := [each for each in verdicts if isinstance(each, Difference)]:
            # Accepting the first must not pass over another statement that differs later.
            figures = tuple(figure for each in differences for figure in each.figures)
            more = f", and {len(differences) - 1:,} more of its statements differ" * (len(differences) > 1)
            return Proof((), (replace(differences[0], detail=differences[0].detail + more, figures=figures),), periods)
        return Proof((TOPIC,) if any(verdicts) else (), (), periods)


def _verdict(statement: Statement, sums: dict[str, Any]) -> Difference | bool:
    """Return whether the rows prove the closing balance, or their difference if no filter can explain it."""
    if statement.opening is None or statement.closing is None or sums.get("unknown"):
        return False
    opening, closing = as_whole(statement.opening), as_whole(statement.closing)
    mapped, below, above = (sums.get(name, 0) for name in ("sum ", "below", "above"))
    others = [sums[f"sum {name}"] for name in readings() if sums.get(f"sum {name}")]
    lacking = [closing - opening - moved for moved in (mapped, *others)]
    if 0 in lacking or below + above in lacking:
        return True
    if any(below <= each <= above or below <= -each <= above for each in lacking):
        return False
    whose = f" of {statement.account}" if statement.account else ""
    detail = (
        f"the opening balance{whose} of {spelled(opening)} and rows of {spelled(mapped)} come to"
        f" {spelled(opening + mapped)}, but it closes at {spelled(closing)}"
    )
    figures = spelled(opening + mapped), spelled(closing)
    return Difference(TOPIC, detail, figures, statement.rows[0] if statement.rows else None)


def _period(statement: Statement, sums: dict[str, Any]) -> BalancePeriod | None:
    # An opening balance is often dated on the day before the first row, or on the last statement's closing day.
    start: date | None = statement.opening_date or sums.get("start") or statement.closing_date
    end: date | None = statement.closing_date or sums.get("end") or start
    if start is None or end is None:
        return None
    account = " ".join(filter(None, (statement.account, statement.currency)))
    return BalancePeriod(
        account, statement.opening, statement.closing, min(start, end), end, bool(statement.opening_date)
    )
