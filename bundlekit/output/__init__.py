"""Exports, totals, charts, paging, and the display of results as text or HTML."""
