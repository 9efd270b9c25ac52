"""Messages about rows that can't be used, the same for bundles and tables."""

from collections.abc import Mapping
from typing import Any

from bundlekit.errors import MappingError
from bundlekit.values.frames import ROW


def described(error: Mapping[str, Any]) -> str:
    """Describe one row of a mapper's errors."""
    value = "" if error["value"] is None else f" {error['value'][:80]!r}"
    field = f", {error['field']}{value}" if error["field"] else ""
    return f"row {error[ROW]}{field}: {error['message'].rstrip('.')}"


def dayless(datastream: str, file: str, row: int, date_key: str | None, *, mapped: bool) -> MappingError:
    if mapped:
        cause = f"has an empty {date_key}. Mend the file, or leave such rows out with `skip: {{{date_key}: empty}}`"
    else:
        cause = (
            f"has no readable day in its column {date_key!r}. Set `read.date_format`, or `skip: {{{date_key}: empty}}`"
        )
    return MappingError(
        f"{datastream}: row {row} of {file} {cause}.", datastream=datastream, file=file, row=row, field=date_key
    )
