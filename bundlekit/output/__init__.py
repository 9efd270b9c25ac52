"""Results on their way to people: exports, totals, charts, pages, and text or HTML for display."""
