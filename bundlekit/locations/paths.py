"""Paths as users give them."""

from os import PathLike
from pathlib import Path

from bundlekit.errors import UsageError


def as_path(value: object) -> Path:
    if not isinstance(value, str | PathLike) or "\0" in str(value):
        raise UsageError(f"{value!r} is not a path. Give one as text or as a Path.")
    return Path(value).expanduser()
