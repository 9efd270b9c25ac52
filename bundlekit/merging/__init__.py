"""Which rows of a datastream's files count, under its write strategy and the overlap rules."""
