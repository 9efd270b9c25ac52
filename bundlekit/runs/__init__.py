"""Notebook runs with receipts, and what can be done with them: replay, compare, share and schedule.

`Project` has a method for each of those. The names here are for use inside notebooks.
"""

from bundlekit.runs.history import Run
from bundlekit.runs.notebooks.jobs import BundleJob, CollectJob, ProcessJob
from bundlekit.runs.notebooks.tidy import tidy

__all__ = ["BundleJob", "CollectJob", "ProcessJob", "Run", "tidy"]
