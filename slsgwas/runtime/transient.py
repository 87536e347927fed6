"""Objects that travel to other processes without their caches."""

from functools import cached_property
from typing import Any


class Transient:
    """Pickles without its cached properties, which each process then builds for itself."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
