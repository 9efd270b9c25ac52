"""Paths: those that users give, and those of the files that come with bundlekit."""
