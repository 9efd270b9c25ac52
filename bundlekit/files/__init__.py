"""A datastream's files under its current settings: their typed rows, their days and extracts, and their checks."""
