"""Time zones by name, by abbreviation and by offset."""

import re
from datetime import timedelta
from functools import cache
from typing import Final
from zoneinfo import available_timezones

import polars as pl

from bundlekit.formulas.values import SPAN

_HOURS_AHEAD: Final = {
    -10: "HST",
    -9: "AKST HDT",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT COT PET",
    -4: "EDT",
    -3.5: "NST",
    -3: "ADT ART BRT",
    -2.5: "NDT",
    -2: "BRST",
    0: "Z UTC GMT WET",
    1: "CET MET MEZ BST WEST WAT",
    2: "CEST MEST MESZ EET SAST CAT",
    3: "EEST MSK TRT EAT IDT",
    5: "PKT",
    7: "ICT WIB",
    8: "HKT SGT MYT PHT AWST",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
# IST, AST and GST are left out: each names zones of several payment markets.
_ABBREVIATIONS: Final = {
    name: timedelta(hours=hours) for hours, names in _HOURS_AHEAD.items() for name in names.split()
}
_OFFSET: Final = re.compile(r"(?:UTC|GMT)? ?([+-])(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")

REGIONS: Final = {"WET": "Europe/Lisbon", "CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens"}
"""Abbreviations that MySQL also knows as regions with summer time, which is what a formula means by them."""


@cache
def zone_names() -> dict[str, str]:
    """Return the named zones that Polars knows, by their upper-case names."""
    return {name.upper(): name for name in available_timezones() - {"Factory", "localtime", "posixrules"}}


def find_zone(name: str) -> timedelta | str | None:
    """Return a fixed offset, the proper name of a zone, or None."""
    key = name.strip().upper()
    if match := _OFFSET.fullmatch(key):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return -offset if match[1] == "-" else offset
    return _ABBREVIATIONS[key] if key in _ABBREVIATIONS else zone_names().get(key)


def offset_in(zone: timedelta | str, moment: pl.Expr, is_utc: bool) -> pl.Expr:
    """Return a zone's offset at a moment in UTC or on its own clock.

    A time that the clock skips or shows twice has the offset from before the change.
    """
    if isinstance(zone, timedelta):
        return pl.lit(zone, SPAN)
    if is_utc:
        return moment.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None) - moment
    local = moment.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    before = offset_in(zone, pl.when(local.is_null()).then(moment - timedelta(days=1)), is_utc=True)
    return pl.coalesce(moment - local.dt.convert_time_zone("UTC").dt.replace_time_zone(None), before)


def offsets_by_row(names: pl.Series, moments: pl.Series, is_utc: bool) -> pl.Series:
    """Do as `offset_in` where each row names its own zone."""
    zones = {name: find_zone(name) for name in names.drop_nulls().unique()}
    if not zones:
        return pl.repeat(None, len(names), dtype=SPAN, eager=True)
    fixed = {name: zone for name, zone in zones.items() if isinstance(zone, timedelta)}
    offsets = names.replace_strict(list(fixed), pl.Series(list(fixed.values()), dtype=SPAN), default=None).cast(SPAN)
    for name, zone in zones.items():
        if isinstance(zone, str):
            index = (names == name).arg_true()
            found = moments.gather(index).to_frame("moment").select(offset_in(zone, pl.col("moment"), is_utc))
            offsets = offsets.scatter(index, found.to_series())
    return offsets
