"""Bundles: match the members' extracts to some days, and pass their rows on as one."""

from bundlekit.bundling.fetch import explain, fetch, last_fetch
from bundlekit.bundling.patterns import pattern_fault
from bundlekit.bundling.preview import fetch_details
from bundlekit.bundling.result import FetchResult

__all__ = ["FetchResult", "explain", "fetch", "fetch_details", "last_fetch", "pattern_fault"]
