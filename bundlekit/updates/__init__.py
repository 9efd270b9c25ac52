"""What in a project needs attention, and the one call that brings all of it up to date."""

from bundlekit.updates.results import Status, StatusEntry, Updated
from bundlekit.updates.walking import status, update

__all__ = ["Status", "StatusEntry", "Updated", "status", "update"]
