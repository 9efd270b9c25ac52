"""The one mapper, which turns text rows into typed rows by iterations, filters and a mapping."""

from bundlekit.mapping.batch import Mapped
from bundlekit.mapping.checks import check_formula, check_rules
from bundlekit.mapping.choices import fits, with_choices_made
from bundlekit.mapping.mapper import Mapper
from bundlekit.mapping.rules import Rules, is_formula

__all__ = ["Mapped", "Mapper", "Rules", "check_formula", "check_rules", "fits", "is_formula", "with_choices_made"]
