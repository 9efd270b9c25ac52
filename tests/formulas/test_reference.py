"""The reference in the docs, the table of functions, and what the functions do must agree."""

from pathlib import Path

import pytest

from bundlekit.formulas import FUNCTIONS, evaluate

PAGE = Path(__file__).parents[2] / "docs" / "formulas.md"


def row_of(function):
    cells = [f"`{function.signature}`", function.help, f"`{function.example}`", f"`{function.result}`"]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_the_example_gives_its_result(function):
    result = evaluate(function.example)
    if isinstance(result, bool | dict | list):
        result = evaluate(f"TO_JSON({function.example})")

    assert f"{function.name}(" in function.example
    assert ("NULL" if result is None else str(result)) == function.result


def test_the_docs_list_exactly_the_functions_of_the_table():
    reference = PAGE.read_text(encoding="utf-8").partition("## Functions")[2]

    listed = [line for line in reference.splitlines() if line.startswith("| `")]

    assert sorted(listed) == sorted(map(row_of, FUNCTIONS.values()))
