"""The tables of functions and operators. A formula can do nothing that they don't list.

An entry is a Python function from a scope and values to a value. The annotation of each parameter says how its
argument is converted first.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Final, TypeVar

from bundlekit.formulas import conversions as to
from bundlekit.formulas.values import CompileError, Conversion, Scope, Value


def _constant(scope: Scope, value: Value) -> Value:
    if value.constant is None:
        raise CompileError("This must be written out in the formula, and can't come from a column or function.")
    return value


def constant_or_choice(scope: Scope, value: Value) -> Value:
    return value if value.convert_branches else _constant(scope, value)


Text = Annotated[Value, to.text]
Number = Annotated[Value, to.number]
Integer = Annotated[Value, to.integer]
Condition = Annotated[Value, to.boolean]
Date = Annotated[Value, to.date]
Timestamp = Annotated[Value, to.timestamp]
Constant = Annotated[Value, _constant]
FormatChoice = Annotated[Value, constant_or_choice]
"""A literal format, or an IF or CASE among literal formats."""
Lazy = Callable[[], Value]
"""An argument that is compiled when it is called, so that its row checks apply only to the rows that reach it."""

_Build = TypeVar("_Build", bound=Callable[..., Value])


class FunctionEntry:
    """How to compile a call."""

    def __init__(self, build: Callable[..., Value]) -> None:
        _scope, *parameters = inspect.signature(build).parameters.values()
        self.build = build
        self.annotations: list[Any] = [parameter.annotation for parameter in parameters]
        fixed = [parameter for parameter in parameters if parameter.kind != parameter.VAR_POSITIONAL]
        self.fewest = sum(parameter.default is parameter.empty for parameter in fixed)
        self.most = len(fixed) if len(fixed) == len(parameters) else None

    def takes(self, count: int) -> bool:
        return self.fewest <= count <= (count if self.most is None else self.most)

    def is_lazy(self, index: int) -> bool:
        return bool(self.annotations[min(index, len(self.annotations) - 1)] == Lazy)

    def conversion(self, index: int) -> Conversion | None:
        annotation = self.annotations[min(index, len(self.annotations) - 1)]
        # An optional parameter is a union, whose first member has the conversion.
        for candidate in (annotation, *getattr(annotation, "__args__", ())):
            if metadata := getattr(candidate, "__metadata__", None):
                conversion: Conversion = metadata[0]
                return conversion
        return None


@dataclass(frozen=True)
class Function:
    """A function as the reference and the workbench show it."""

    name: str
    signature: str
    help: str
    example: str
    result: str
    """What the example gives, as text."""
    entry: FunctionEntry = field(repr=False, compare=False)


FUNCTIONS: Final[dict[str, Function]] = {}
ALIASES: Final[dict[str, str]] = {}
OPERATORS: Final[dict[str, FunctionEntry]] = {}


def function(signature: str, example: str, result: str, also: str = "") -> Callable[[_Build], _Build]:
    """List a function. Its docstring is its help, and `also` holds its other names."""

    def register(build: _Build) -> _Build:
        name = signature.partition("(")[0]
        others = f" Also {', '.join(also.split())}." if also else ""
        FUNCTIONS[name] = Function(name, signature, f"{build.__doc__}{others}", example, result, FunctionEntry(build))
        ALIASES.update(dict.fromkeys(also.split(), name))
        return build

    return register


def operator(name: str) -> Callable[[_Build], _Build]:
    def register(build: _Build) -> _Build:
        OPERATORS[name] = FunctionEntry(build)
        return build

    return register
