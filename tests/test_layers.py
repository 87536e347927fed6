"""Imports flow one way between the layers of the package."""

import ast
from importlib.util import resolve_name

import pytest
from support import ROOT

PACKAGE = ROOT / "slsgwas"
# A layer may import those after it.
LAYERS = "cli api estimators report analyses io genetics solver data runtime kernels options"
LAYERS = [*LAYERS.split(), "files", "arrays", "errors"]

pytestmark = pytest.mark.skipif(not PACKAGE.is_dir(), reason="the source is not in this folder")


def modules():
    """Each module's name below the package, split at the dots, and its syntax tree."""
    for path in sorted(PACKAGE.rglob("*.py")):
        name = path.relative_to(PACKAGE).with_suffix("").parts
        if name not in [("__init__",), ("__main__",)]:
            yield name, ast.parse(path.read_bytes())


def imports():
    """Each importing module, and the full name of what it imports, inside functions too."""
    for name, tree in modules():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((name, each.name.split(".")) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = ".".join(["slsgwas", *name[:-1]])
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((name, [*source.split("."), each.name]) for each in node.names)


@pytest.fixture(scope="module")
def inner():
    return [(a, b[1:]) for a, b in imports() if b[0] == "slsgwas" and b[1:] != ["__version__"]]


def test_no_layer_imports_a_higher_one(inner):
    assert {a[0] for a, _ in inner} >= {"cli", "api", "analyses", "solver", "data"}
    assert [(a, b) for a, b in inner if LAYERS.index(b[0]) < LAYERS.index(a[0])] == []


def test_the_numerical_layers_know_no_run_and_no_settings(inner):
    unknown = [["runtime", "context"], ["runtime", "run"], ["options"], ["files"]]
    numerical = [(a, b) for a, b in inner if a[0] in ("solver", "genetics")]
    assert [(a, b) for a, b in numerical if b[:2] in unknown or b[:1] in unknown] == []
    assert [a for a, b in imports() if a[0] == "solver" and b[0] == "polars"] == []


def test_only_the_command_line_prints():
    assert [(a, b) for a, b in imports() if b[0] in ("click", "rich") and a[0] != "cli"] == []
    printing = [
        name
        for name, tree in modules()
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and node.id == "print" and name[0] != "cli"
    ]
    assert printing == []
