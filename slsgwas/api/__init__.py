"""One function per command. They return data frames and print nothing."""

from slsgwas.api.fit import FitResult, fit
from slsgwas.api.network import NetworkResult, network
from slsgwas.api.qc import QcResult, qc
from slsgwas.api.screen import ScreenResult, screen
from slsgwas.errors import InputError, SlsgwasError, UsageError
from slsgwas.runtime.context import Observer
from slsgwas.settings.models import Network, Screening, Tuning
from slsgwas.settings.running import Run
from slsgwas.settings.study import Filters, Inputs

__all__ = [
    "Filters",
    "FitResult",
    "InputError",
    "Inputs",
    "Network",
    "NetworkResult",
    "Observer",
    "QcResult",
    "Run",
    "ScreenResult",
    "Screening",
    "SlsgwasError",
    "Tuning",
    "UsageError",
    "fit",
    "network",
    "qc",
    "screen",
]
