"""Lets a notebook run see the calls that give it data, so that its receipt can repeat them."""

from collections.abc import Callable
from typing import Final, TypeVar

from bundlekit.context.context import Context

Result = TypeVar("Result")

hooks: Final[list[Callable[[Context, str, object], None]]] = []
"""Each is told a call's context, datastream and result. Outside a run there are none."""


def recorded(context: Context, datastream: str, result: Result) -> Result:
    for hook in hooks:
        hook(context, datastream, result)
    return result
