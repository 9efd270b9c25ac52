"""Formulas in MySQL's manner, compiled to steps of Polars expressions."""

from bundlekit.formulas.evaluation import evaluate
from bundlekit.formulas.functions import FUNCTIONS
from bundlekit.formulas.table import Function

__all__ = ["FUNCTIONS", "Function", "evaluate"]
