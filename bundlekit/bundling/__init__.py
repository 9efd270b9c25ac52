"""Bundles: match the members' extracts to a range, and join their rows into a new file."""

from bundlekit.bundling.fetch import explain, fetch, last_fetch
from bundlekit.bundling.patterns import pattern_fault
from bundlekit.bundling.result import FetchResult

__all__ = ["FetchResult", "explain", "fetch", "last_fetch", "pattern_fault"]
