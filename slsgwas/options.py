"""Settings, each declared once with its default, its limits and its help. No NumPy is imported.

A field of a `Settings` class is a keyword in Python and a flag on the command line.
"""

import inspect
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from slsgwas.errors import UsageError

type Numbers = str | float | Sequence[float]  # a string is a comma list
type Names = str | Sequence[str]
REQUIRED: Any = MISSING


class Option(NamedTuple):
    """What a field means. `details` are for the command line: see `cli.flags.Flag`."""

    metavar: str
    help: str
    low: float | None
    high: float
    details: dict[str, Any]


def option[T](
    default: T,
    metavar: str,
    help: str,
    low: float | None = None,
    high: float = math.inf,
    **details: Any,
) -> T:
    """A field of a `Settings` class. A number must lie from `low` to `high`."""
    meaning = Option(metavar, help, low, high, details)
    return field(default=default, metadata={"option": meaning})


def kind_of(each: Field[Any]) -> type | tuple[str, ...]:
    """A field's choices, or else bool, int, float or str."""
    parts = get_args(each.type) if get_origin(each.type) is Union else [each.type]
    first = parts[0]
    if get_origin(first) is Literal:
        return get_args(first)
    return first if first in (bool, int, float) else str


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Settings:
    """Subclasses are frozen dataclasses that check their values and document their fields."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, repr=False)(cls)
        lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
        for each in fields(cls):
            kind, meaning = kind_of(each), each.metadata["option"]
            name = f"{{{', '.join(map(repr, kind))}}}" if isinstance(kind, tuple) else kind.__name__
            default = "" if each.default is MISSING else f", default {each.default!r}"
            lines += [f"{each.name} : {name}{default}", f"    {meaning.help}"]
        cls.__doc__ = "\n".join(lines)

    def __post_init__(self) -> None:
        for each in fields(self):
            if (value := getattr(self, each.name)) is not None:
                object.__setattr__(self, each.name, _checked(each, value))

    def __repr__(self) -> str:
        shown = (f"{name}={_short(getattr(self, name))}" for name in self.changed())
        return f"{type(self).__name__}({', '.join(shown)})"

    def changed(self) -> list[str]:
        """The fields that differ from their defaults."""
        return [each.name for each in fields(self) if getattr(self, each.name) != each.default]

    def require(self, met: object, needed: str, *names: str) -> None:
        """Refuse these fields unless their condition is met, since they would be ignored."""
        if not met and (given := [name for name in self.changed() if name in names]):
            raise UsageError(f"{flag(given[0])} needs {needed}.")

    @property
    def files(self) -> list[Path]:
        """Every file that these settings read."""
        names = [each.name for each in fields(self) if each.metadata["option"].metavar == "FILE"]
        values = (getattr(self, name) for name in names)
        return [Path(value) for value in values if isinstance(value, str | os.PathLike)]


def _short(value: object) -> str:
    return repr(value) if isinstance(value, str) else str(value)


def _checked(each: Field[Any], value: Any) -> Any:
    kind, (metavar, _, low, high, _) = kind_of(each), each.metadata["option"]
    name, whole = flag(each.name), kind is int
    if isinstance(kind, tuple) and value not in kind:
        raise UsageError(f"{name} must be one of {', '.join(kind)}, not {value!r}.")
    if (
        metavar == "FILE"
        and each.default != ()
        and Any not in get_args(each.type)
        and not isinstance(value, str | os.PathLike)
    ):
        raise UsageError(
            f"{each.name} takes a file's path, not a {type(value).__name__}. Write it to a file."
        )
    if low is None:
        return value
    if not (low <= value <= high and value != math.inf) or (whole and value != int(value)):
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise UsageError(f"{name} must be a {'whole ' * whole}number {limits}, not {value}.")
    return int(value) if whole else value


def flag(name: str) -> str:
    """The command-line flag of a field."""
    return "--" + name.replace("_", "-")


def check_share(name: str, value: float | None) -> None:
    """Refuse a share of none or of all."""
    if value is not None and not 0 < value < 1:
        raise UsageError(f"{flag(name)} must be above 0 and below 1, such as 0.2; not {value}.")


def comma_list(given: Names) -> list[str]:
    """The distinct names of a comma list or a sequence, in order."""
    names = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


def numbers(name: str, given: Numbers, allowed: Callable[[float], bool], rule: str) -> list[float]:
    """The distinct numbers of a list, rising."""
    if isinstance(given, str):
        items: Sequence[str | float] = given.replace(",", " ").split()
    else:
        items = list(given) if isinstance(given, Iterable) else [given]
    try:
        values = sorted({float(item) for item in items})
    except ValueError:
        values = []
    if not values or not all(math.isfinite(value) and allowed(value) for value in values):
        raise UsageError(f"{flag(name)} takes a comma list of {rule}, not {given!r}.")
    return values
