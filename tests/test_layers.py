"""Imports point one way."""

import ast
from pathlib import Path

import bundlekit

# From the bottom up. A part imports only from the layers before its own.
LAYERS = [
    "errors",
    "assets fingerprints days paths settings showing work",
    "charts cluster exporting frames launching paging store",
    "formulas reading",
    "mapping",
    "connectors presets",
    "feeds",
    "bundling collecting witness writing",
    "maintenance validation",
    "datastream",
    "project",
    "runs",
    "demo guidance",
    "panels",
    "cli __init__",
]
# Inside functions, these reach up: a project opens its runs and panels, and a notebook without one uses the demo's.
OPENERS = {("project", "runs"), ("project", "panels"), ("runs", "demo"), ("datastream", "project")}


def test_no_part_imports_from_its_own_layer_or_above():
    root, wrong = Path(bundlekit.__file__).parent, set()
    height = {part: number for number, layer in enumerate(LAYERS) for part in layer.split()}
    for path in root.rglob("*.py"):
        part, tree = path.relative_to(root).parts[0].removesuffix(".py"), ast.parse(path.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "bundlekit":
                for other in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    excused = (part, other) in OPENERS and node not in tree.body
                    if other != part and height[other] >= height[part] and not excused:
                        wrong.add((part, other))
    assert wrong == set()
