"""Words the errors of rows."""

from typing import Any, Final

import polars as pl

from bundlekit.values.frames import ROW

_KINDS_TOLD: Final = 5


def each_kind_of(errors: pl.DataFrame) -> str:
    """Word the first of a mapper's errors for each field and cause, so that a file can be mended in one go."""

    def worded(error: dict[str, Any]) -> str:
        value = "" if error["value"] is None else f" {error['value'][:80]!r}"
        place = f"row {error[ROW]}" + (f", {error['field']}{value}" if error["field"] else "")
        return f"{place}: {error['message'].rstrip('.')}"

    kinds = errors.unique(["field", "message"], keep="first", maintain_order=True).head(_KINDS_TOLD)
    return "; ".join(map(worded, kinds.iter_rows(named=True)))
