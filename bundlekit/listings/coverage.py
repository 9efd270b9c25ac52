"""The days that a datastream, or each member of a bundle, covers."""

import polars as pl

from bundlekit.bundling.rows import bundle_rows, member_of
from bundlekit.context.context import Context
from bundlekit.values.days import Range, days_of
from bundlekit.values.frames import SchemaDict

_COVERAGE: SchemaDict = {"datastream": pl.String, "account": pl.String, "day": pl.Date, "state": pl.String}


def list_coverage(context: Context, name: str, asked: Range) -> pl.DataFrame:
    """A file that would stop a fetch covers nothing."""
    with context.store.writing():
        if context.written(name).bundle:
            found = bundle_rows(context, name, days_of(*asked), strict=False).coverage(asked)
        else:
            found = {name: member_of(context, name, strict=False).coverage(asked)}
    lines = [
        (member, account, day, state)
        for member, accounts in found.items()
        for account, days in accounts.items()
        for day, state in days.items()
    ]
    return pl.DataFrame(lines, _COVERAGE, orient="row")
