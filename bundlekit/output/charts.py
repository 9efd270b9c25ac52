"""The charts of a fetch. They need no pyplot, so any thread can draw them."""

import io
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from typing import Final

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DayLocator, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bundlekit.settings.fields import MINOR_UNIT_FIELDS

_COLOURS: Final = ("#3b7dd8", "#f2993a", "#36a88a", "#b267c9", "#d95f6a", "#8c7b5a", "#49b6d6", "#9aa53a")
# Up to a number of days: the period of a bar, in words and for Polars, and its width. Thinner bars would vanish.
_PERIODS: Final = (
    (200, "day", "1d", 0.8),
    (1000, "week", "1w", 5.6),
    (4000, "month", "1mo", 24.0),
    (10**7, "year", "1y", 290.0),
)
# One grey that can be read on both a light and a dark page, since the background is transparent.
_TEXT_COLOUR: Final = "#7d8590"


class Chart(Figure):
    """A matplotlib figure that shows itself in a notebook."""

    def png(self) -> bytes:
        out = io.BytesIO()
        self.savefig(out, format="png", dpi=144, transparent=True, metadata={"Software": None})
        return out.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(self.get_figwidth() * 90)}

    def __repr__(self) -> str:
        return f"<Chart: {self.get_label()}>"


def daily_chart(totals: pl.DataFrame, measure: str) -> Chart:
    """Stack `value` by `day` and `series`, with a plot for each `currency`. A long range goes by week or month."""
    length = (totals.select(pl.col("day").max() - pl.col("day").min()).item() or timedelta()).days
    _, period, every, width = next(choice for choice in _PERIODS if length < choice[0])
    height = pl.col("value").cast(pl.Float64).sum()
    totals = totals.group_by(pl.col("day").dt.truncate(every), "series", "currency").agg(height)
    currencies = totals["currency"].unique().sort().to_list() or [""]
    colours = {name: _COLOURS[at % len(_COLOURS)] for at, name in enumerate(totals["series"].unique().sort())}
    chart = Chart(figsize=(9, 0.6 + 2.5 * min(len(currencies), 12)), layout="constrained")
    chart.set_label(f"{measure} by {period}")
    for axes, currency in zip(
        chart.subplots(len(currencies), squeeze=False, sharex=True)[:, 0], currencies, strict=True
    ):
        _stack(axes, totals.filter(pl.col("currency") == currency), colours, width)
        unit = ", ".join(filter(None, [currency, "minor units" if measure in MINOR_UNIT_FIELDS else ""]))
        axes.set_title(
            _literal(f"{measure} by {period}" + (f" ({unit})" if unit else "")),
            loc="left",
            color=_TEXT_COLOUR,
            fontsize=11,
        )
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axes.grid(axis="y", color=_TEXT_COLOUR, alpha=0.2)
        _style(axes, totals["day"].unique().to_list())
    return chart


def _stack(axes: Axes, totals: pl.DataFrame, colours: Mapping[str, str], width: float) -> None:
    value = pl.col("value")
    base = (value.cum_sum() - value).over("day", value < 0)
    stacked = totals.sort("series").with_columns(value=value, base=base)
    series = stacked.partition_by("series", as_dict=True)
    bars = [
        axes.bar(rows["day"].to_list(), rows["value"], width, bottom=rows["base"], color=colours[name])
        for (name,), rows in series.items()
    ]
    names = [_literal(name) for (name,) in series]
    axes.legend(
        bars, names, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=5, frameon=False, labelcolor=_TEXT_COLOUR
    )


def coverage_chart(days: Sequence[date], missing: Mapping[str, Collection[date]]) -> Chart:
    chart = Chart(figsize=(9, 0.9 + 0.3 * len(missing)), layout="constrained")
    chart.set_label("coverage by day")
    axes, places = chart.subplots(), date2num(days)  # type: ignore[no-untyped-call]
    for row, lacking in enumerate(map(set, missing.values())):
        for gap, height, colour in ((False, 0.75, _COLOURS[2]), (True, 0.25, _COLOURS[4])):
            # The edge keeps a day visible however long the range is.
            bars = [(at - 0.425, 0.85) for day, at in zip(days, places, strict=True) if (day in lacking) == gap]
            axes.broken_barh(bars, (row - height / 2, height), color=colour, linewidth=0.5)
    axes.set_yticks(range(len(missing)), [_literal(name) for name in missing])
    axes.set_ylim(len(missing) - 0.5, -0.5)
    axes.set_title("coverage by day (a thin red bar is a missing day)", loc="left", color=_TEXT_COLOUR, fontsize=11)
    _style(axes, days)
    return chart


def _style(axes: Axes, days: Sequence[date]) -> None:
    short = bool(days) and max(days) - min(days) < timedelta(10)
    locator = DayLocator() if short else AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    axes.tick_params(colors=_TEXT_COLOUR, length=0)
    axes.margins(x=0.01)
    axes.spines[:].set_visible(False)
    axes.set_axisbelow(True)


def _literal(text: str) -> str:
    """Keep matplotlib from typesetting what stands between two dollar signs."""
    return text.replace("$", r"\$")
