"""Checks a project's store, and frees its space."""

from bundlekit.maintenance.checking import Checkup, check
from bundlekit.maintenance.compaction import Compacted, check_unneeded, compact, forget

__all__ = ["Checkup", "Compacted", "check", "check_unneeded", "compact", "forget"]
