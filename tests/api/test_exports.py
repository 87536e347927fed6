"""The names in slsgwas.api."""

import dataclasses
import inspect
import os
import pkgutil
import subprocess
import sys
import typing

import pytest

from slsgwas import api
from slsgwas.analyses.result import Result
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
    public = {each for hint in hints.values() for each in own_classes(hint)} - {Result}
    assert all(getattr(api, each.__name__) is each for each in public)


@pytest.mark.parametrize("name", api.__all__)
def test_a_public_name_has_a_numpydoc_docstring(name):
    value = getattr(api, name)
    text = inspect.getdoc(value)
    if name in COMMANDS:
        documented = text.partition("Parameters\n---")[2]
        assert all(each in documented for each in inspect.signature(value).parameters)
        assert f"Returns\n-------\n{name.title()}Result" in text
    elif dataclasses.is_dataclass(value) and name != "SavedModel":
        documented = text.partition("\n----------\n")[2]
        assert all(f.name in documented for f in dataclasses.fields(value) if f.name[0] != "_")
    assert text


def test_settings_load_no_numpy_and_a_command_loads_only_its_own_work():
    script = """
import sys
from slsgwas import api
api.Tuning(penalty="all"), api.Inputs(bfile="study")
assert "numpy" not in sys.modules
api.QcResult
assert "slsgwas.analyses.fit.work" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
