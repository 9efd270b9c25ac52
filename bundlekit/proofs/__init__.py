"""Checks a file's mapped rows against the totals and balances that the file states."""

from bundlekit.proofs.chaining import Link, links_between
from bundlekit.proofs.prover import Prover

__all__ = ["Link", "Prover", "links_between"]
