"""Rows that cover a week, a month or another period: noticing them, and spreading them evenly over their days."""
