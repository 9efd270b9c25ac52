"""Proposes a mapping for a file: its preset, or fields from its columns' names and values, with open questions."""

from bundlekit.proposals.amounts import OPEN, PROPOSAL
from bundlekit.proposals.columns import SAMPLE_ROWS, FileSample
from bundlekit.proposals.suggestion import Suggestion, suggest

__all__ = ["OPEN", "PROPOSAL", "SAMPLE_ROWS", "FileSample", "Suggestion", "suggest"]
