"""Runs what the project file schedules, when its time has come."""
