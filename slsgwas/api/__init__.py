"""One function per command. They return data frames and print nothing.

Each name is imported on first use, so that a command loads only its own modules.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

_NAMES_BY_MODULE = {
    "api.export": ["export", "ExportResult"],
    "api.fit": ["fit", "FitResult"],
    "api.interact": ["interact", "InteractResult"],
    "api.network": ["network", "NetworkResult"],
    "api.pathways": ["pathways", "PathwaysResult"],
    "api.pca": ["pca", "PcaResult"],
    "api.predict": ["predict", "PredictResult"],
    "api.qc": ["qc", "QcResult"],
    "api.report": ["report", "ReportResult"],
    "api.screen": ["screen", "ScreenResult"],
    "api.simulate": ["simulate", "SimulateResult"],
    "api.stability": ["stability", "StabilityResult"],
    "api.study": ["study", "StudyResult"],
    "api.subnetwork": ["subnetwork", "SubnetworkResult"],
    "errors": ["InputError", "SlsgwasError", "UsageError"],
    "model.saved": ["SavedModel"],
    "runtime.context": ["Observer"],
    "runtime.estimate": ["DryRunFinished", "Estimate"],
    "settings.ancestry": ["Pruning", "SampleChecks"],
    "settings.genes": ["Pathways", "Subnetwork"],
    "settings.interact": ["Interaction"],
    "settings.models": ["Network", "Screening", "Tuning"],
    "settings.report": ["Report"],
    "settings.running": ["Run"],
    "settings.saved": ["Catalog", "Holdout", "ModelChoice", "Scoring"],
    "settings.simulation": ["Design", "Draw", "Planting", "Repeats"],
    "settings.stability": ["Stability"],
    "settings.study": ["Filters", "Inputs"],
    "steps.holdout": ["HoldoutResult"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}


class _LazyPackage(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"slsgwas.{_MODULE_OF[name]}"), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the submodule `fit` binds it here, where it would hide the function `fit`.
        if not (name in _MODULE_OF and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_MODULE_OF]


if TYPE_CHECKING:
    from slsgwas.api.export import ExportResult as ExportResult
    from slsgwas.api.export import export as export
    from slsgwas.api.fit import FitResult as FitResult
    from slsgwas.api.fit import fit as fit
    from slsgwas.api.interact import InteractResult as InteractResult
    from slsgwas.api.interact import interact as interact
    from slsgwas.api.network import NetworkResult as NetworkResult
    from slsgwas.api.network import network as network
    from slsgwas.api.pathways import PathwaysResult as PathwaysResult
    from slsgwas.api.pathways import pathways as pathways
    from slsgwas.api.pca import PcaResult as PcaResult
    from slsgwas.api.pca import pca as pca
    from slsgwas.api.predict import PredictResult as PredictResult
    from slsgwas.api.predict import predict as predict
    from slsgwas.api.qc import QcResult as QcResult
    from slsgwas.api.qc import qc as qc
    from slsgwas.api.report import ReportResult as ReportResult
    from slsgwas.api.report import report as report
    from slsgwas.api.screen import ScreenResult as ScreenResult
    from slsgwas.api.screen import screen as screen
    from slsgwas.api.simulate import SimulateResult as SimulateResult
    from slsgwas.api.simulate import simulate as simulate
    from slsgwas.api.stability import StabilityResult as StabilityResult
    from slsgwas.api.stability import stability as stability
    from slsgwas.api.study import StudyResult as StudyResult
    from slsgwas.api.study import study as study
    from slsgwas.api.subnetwork import SubnetworkResult as SubnetworkResult
    from slsgwas.api.subnetwork import subnetwork as subnetwork
    from slsgwas.errors import InputError as InputError
    from slsgwas.errors import SlsgwasError as SlsgwasError
    from slsgwas.errors import UsageError as UsageError
    from slsgwas.model.saved import SavedModel as SavedModel
    from slsgwas.runtime.context import Observer as Observer
    from slsgwas.runtime.estimate import DryRunFinished as DryRunFinished
    from slsgwas.runtime.estimate import Estimate as Estimate
    from slsgwas.settings.ancestry import Pruning as Pruning
    from slsgwas.settings.ancestry import SampleChecks as SampleChecks
    from slsgwas.settings.genes import Pathways as Pathways
    from slsgwas.settings.genes import Subnetwork as Subnetwork
    from slsgwas.settings.interact import Interaction as Interaction
    from slsgwas.settings.models import Network as Network
    from slsgwas.settings.models import Screening as Screening
    from slsgwas.settings.models import Tuning as Tuning
    from slsgwas.settings.report import Report as Report
    from slsgwas.settings.running import Run as Run
    from slsgwas.settings.saved import Catalog as Catalog
    from slsgwas.settings.saved import Holdout as Holdout
    from slsgwas.settings.saved import ModelChoice as ModelChoice
    from slsgwas.settings.saved import Scoring as Scoring
    from slsgwas.settings.simulation import Design as Design
    from slsgwas.settings.simulation import Draw as Draw
    from slsgwas.settings.simulation import Planting as Planting
    from slsgwas.settings.simulation import Repeats as Repeats
    from slsgwas.settings.stability import Stability as Stability
    from slsgwas.settings.study import Filters as Filters
    from slsgwas.settings.study import Inputs as Inputs
    from slsgwas.steps.holdout import HoldoutResult as HoldoutResult
else:
    __all__ = sorted(_MODULE_OF)
    sys.modules[__name__].__class__ = _LazyPackage
