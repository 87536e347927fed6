import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def budgets_of_a_library(monkeypatch):
    """A command line that ran in this process must not make later budgets cover all of it."""
    monkeypatch.setattr("slsgwas.runtime.memory._whole_process", False)


@pytest.fixture
def context():
    """A one-thread context that shows nothing."""
    from slsgwas.runtime.context import Context

    return Context()


@pytest.fixture
def pool(context):
    return context.pool


@pytest.fixture(params=["portable", "avx2", "avx512"])
def variant(request):
    """Runs a test once with each kernel variant that this processor has."""
    from slsgwas.kernels import primitives

    if request.param not in primitives.variants():
        pytest.skip(f"this processor has no {request.param}")
    before = primitives.variant()
    primitives.use_variant(request.param)
    yield request.param
    primitives.use_variant(before)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working directory that holds only testdata/."""
    (tmp_path / "testdata").symlink_to(Path(__file__).parents[1] / "testdata")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def no_room(monkeypatch):
    """Call it, and later runs read in windows, keep no copies and take the smallest batches."""
    from slsgwas.runtime import memory, pool

    def begin():
        for module in (memory, pool):
            monkeypatch.setattr(module, "room", lambda wanted=0: 0)

    return begin
