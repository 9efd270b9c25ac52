"""Executes notebooks with papermill, and writes their reports."""
