"""Lists of columns in a mapping, of which the first that a file has is used."""

from collections.abc import Mapping

from bundlekit.errors import FormulaError, MappingError
from bundlekit.mapping.checks import check_formula
from bundlekit.mapping.rules import is_formula
from bundlekit.reading import Shape
from bundlekit.settings.models import DatastreamSettings, Source


def with_choices_made(stream: DatastreamSettings, shape: Shape) -> DatastreamSettings:
    """Return `stream` with one column or formula in the place of each list."""
    mappings = (stream.mapping, *(iteration.mapping for iteration in stream.iterations))
    if all(isinstance(source, str) for mapping in mappings for source in mapping.values()):
        return stream
    iterations = tuple(
        iteration.model_copy(update={"mapping": _chosen(iteration.mapping, shape, iteration.for_each)})
        for iteration in stream.iterations
    )
    for_each = next((iteration.for_each for iteration in iterations if iteration.for_each), None)
    changes = {"mapping": _chosen(stream.mapping, shape, for_each)}
    return stream.model_copy(update=changes | {"iterations": iterations} if iterations else changes)


def _chosen(mapping: Mapping[str, Source], shape: Shape, for_each: str | None) -> dict[str, str]:
    """Where no choice fits, the first stays, so that the mapper names the column that the file lacks."""
    return {
        field: source
        if isinstance(source, str)
        else next((choice for choice in source if fits(choice, shape, for_each)), source[0])
        for field, source in mapping.items()
    }


def fits(source: str, shape: Shape, for_each: str | None = None) -> bool:
    """Tell whether a file has a column, or all the columns that a formula reads."""
    try:
        check_formula(source if is_formula(source) else f"=`{source.replace('`', '``')}`", shape, None, for_each)
    except MappingError:
        return False
    except FormulaError:
        pass
    return True
