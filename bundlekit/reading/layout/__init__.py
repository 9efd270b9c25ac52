"""Tells a table's header and data from its titles, totals and notes."""
