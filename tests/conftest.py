import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def context():
    """A one-thread context that shows nothing."""
    from slsgwas.runtime.context import Context

    return Context()
