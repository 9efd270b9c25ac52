"""The `:name` parameters of a user's SQL."""

import re
from collections.abc import Callable, Collection
from typing import Final

from bundlekit.errors import closest

_PART: Final = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?(?:\*/|\Z)|(?<![:\w\\]):([A-Za-z_]\w*)""", re.DOTALL
)
_UPPER_BOUND: Final = re.compile(
    r"((?:<=|\bAND)\s*):end\b(?=\s*(?:$|[),;]|--|/\*|(?!AT\b|BETWEEN\b)[A-Z]))|:end(?=\s*>=)", re.IGNORECASE
)


def to_last_moment(query: str) -> str:
    """Put :last_moment for each :end that is the upper bound of a comparison as it stands.

    Beside a timestamp, a date stands for the start of its day, and would leave the rest of that day out.
    """
    bounds = {match.end() for match in _UPPER_BOUND.finditer(query)}
    return _PART.sub(lambda part: ":last_moment" if part[1] and part.end() in bounds else part[0], query)


def parameters(query: str) -> set[str]:
    """Return the names of the parameters. What stands in quotes or in a comment is none."""
    return set(filter(None, _PART.findall(query)))


def rewritten(query: str, parameter: Callable[[str], str], quoted: Callable[[str], str] = str) -> str:
    """Replace each parameter by its name, and each quoted text or comment by its text."""
    return _PART.sub(lambda part: parameter(part[1]) if part[1] else quoted(part[0]), query).strip().removesuffix(";")


def check_parameters(query: str, known: Collection[str]) -> str:
    """Return the query, unless it has an unknown parameter or only one end of a range."""
    used = parameters(query)
    for name in sorted(used.difference(known)):
        raise ValueError(f":{name} is no parameter. There are :{', :'.join(known)}.{closest(name, known)}")
    if used and {name.startswith("start") for name in used} != {True, False}:
        raise ValueError("A range needs both ends: :start, and :end or :after_end.")
    return query
