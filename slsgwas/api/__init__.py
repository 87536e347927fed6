"""One function per command. They return data frames and print nothing."""

from slsgwas.api.qc import QcResult, qc
from slsgwas.errors import InputError, SlsgwasError, UsageError
from slsgwas.runtime.context import Observer
from slsgwas.settings import Filters, Inputs, Run

__all__ = [
    "Filters",
    "InputError",
    "Inputs",
    "Observer",
    "QcResult",
    "Run",
    "SlsgwasError",
    "UsageError",
    "qc",
]
