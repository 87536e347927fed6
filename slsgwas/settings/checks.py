"""Checks of a field's value, with messages that name its flag."""

import math
import os
from collections.abc import Callable, Iterable, Sequence

from slsgwas.errors import UsageError

File = str | os.PathLike[str]
Numbers = str | float | Sequence[float]  # a string is a comma list


def flag(field: str) -> str:
    """The command-line flag of a field."""
    return "--" + field.replace("_", "-")


def check_range(
    settings: object, field: str, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a field outside [low, high], and NaN or infinity. None passes."""
    value = getattr(settings, field)
    if value is None:
        return
    if not (low <= value <= high and value != math.inf) or (whole and value != int(value)):
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        number = "a whole number" if whole else "a number"
        raise UsageError(f"{flag(field)} must be {number} {limits}, not {value}.")
    if whole:
        object.__setattr__(settings, field, int(value))


def check_choice(settings: object, field: str, choices: Sequence[str]) -> None:
    """Refuse a field that is none of the choices. None passes."""
    value = getattr(settings, field)
    if value is not None and value not in choices:
        raise UsageError(f"{flag(field)} must be one of {', '.join(choices)}, not {value!r}.")


def numbers(field: str, given: Numbers, allowed: Callable[[float], bool], rule: str) -> list[float]:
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
        raise UsageError(f"{flag(field)} takes a comma list of {rule}, not {given!r}.")
    return values
