"""Checks a file's mapped rows against the totals and balances that the file states."""

from bundlekit.proofs.chaining import BalanceGap, gaps_between
from bundlekit.proofs.prover import Prover

__all__ = ["BalanceGap", "Prover", "gaps_between"]
