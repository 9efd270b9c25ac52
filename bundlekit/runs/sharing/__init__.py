"""Writes a folder for git and Binder that repeats a run."""
