"""The names in slsgwas.api."""

import ast
import dataclasses
import inspect
import os
import pkgutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest

from slsgwas import api
from slsgwas.cli import commands

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]


def own_classes(hint):
    if isinstance(hint, type) and hint.__module__.startswith("slsgwas."):
        yield hint
    for part in typing.get_args(hint):
        yield from own_classes(part)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_function_of_the_same_shape(name):
    function = getattr(api, name)
    parameters, hints = inspect.signature(function).parameters, typing.get_type_hints(function)
    assert function.__doc__ and set(hints) == {*parameters, "return"}
    positional = [p for p in parameters.values() if p.kind != p.KEYWORD_ONLY]
    assert (positional[-1].name, positional[-1].default) == ("run", api.Run())
    assert parameters["observer"].default is None
    assert hints["return"].__name__ == f"{name.title()}Result"
    assert dataclasses.is_dataclass(hints["return"])
    for hint in hints.values():
        assert all(getattr(api, each.__name__) is each for each in own_classes(hint))


def test_type_checkers_see_the_same_names():
    tree = ast.parse(Path(api.__file__).read_bytes())
    checked = next(node for node in tree.body if isinstance(node, ast.If))
    typed = {each.asname: node.module for node in checked.body for each in node.names}
    assert typed == {name: getattr(api, name).__module__ for name in api.__all__}
    assert set(typed) <= set(dir(api))
    assert not hasattr(api, "absent")


def test_names_load_on_use_and_no_submodule_hides_a_function():
    script = """
import sys
from slsgwas.api import Inputs, Tuning
assert "numpy" not in sys.modules
from slsgwas.analyses.qc.work import QcResult
from slsgwas.api import qc
assert qc is sys.modules["slsgwas.analyses.qc.work"].qc
assert "slsgwas.analyses.fit.work" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
