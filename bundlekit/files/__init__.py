"""A datastream's stored files as its current settings see them: their days, their extracts and the rows that stand.

Bundles and tables both take their rows from here, so they can't disagree.
"""
