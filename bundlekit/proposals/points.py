"""An open point of a proposal, and the ways to settle it."""

from collections.abc import Mapping
from dataclasses import dataclass

Choice = str | dict[str, str]
Choices = Mapping[str, Choice]
"""The answers so far by topic, as the setting `proposal` holds them."""


@dataclass(frozen=True)
class OpenPoint:
    topic: str
    question: str
    options: Mapping[str, Choice]
    """Each choice by its label, the likeliest first."""
    column: str | None = None
