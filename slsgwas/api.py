"""One function per command. They return data frames and print nothing.

Each name is imported on first use, so a command loads only its own modules.
"""

lazy from slsgwas.analyses.cohort import Filters, Pruning
lazy from slsgwas.analyses.export import Catalog
lazy from slsgwas.analyses.export.work import ExportResult, export
lazy from slsgwas.analyses.fit import Holdout, Screening, Tuning
lazy from slsgwas.analyses.fit.holdout import HoldoutResult
lazy from slsgwas.analyses.fit.work import FitResult, fit
lazy from slsgwas.analyses.interact import Interaction
lazy from slsgwas.analyses.interact.work import InteractResult, interact
lazy from slsgwas.analyses.network import Network
lazy from slsgwas.analyses.network.work import NetworkResult, network
lazy from slsgwas.analyses.pathways import Pathways
lazy from slsgwas.analyses.pathways.work import PathwaysResult, pathways
lazy from slsgwas.analyses.pca.work import PcaResult, pca
lazy from slsgwas.analyses.predict import Scoring
lazy from slsgwas.analyses.predict.work import PredictResult, predict
lazy from slsgwas.analyses.qc import SampleChecks
lazy from slsgwas.analyses.qc.work import QcResult, qc
lazy from slsgwas.analyses.saved import ModelChoice
lazy from slsgwas.analyses.screen.work import ScreenResult, screen
lazy from slsgwas.analyses.simulation import Design, Draw, Planting, Repeats
lazy from slsgwas.analyses.simulation.simulate import SimulateResult, simulate
lazy from slsgwas.analyses.simulation.study import StudyResult, study
lazy from slsgwas.analyses.stability import Stability
lazy from slsgwas.analyses.stability.work import StabilityResult, stability
lazy from slsgwas.analyses.subnetwork import Subnetwork
lazy from slsgwas.analyses.subnetwork.work import SubnetworkResult, subnetwork
lazy from slsgwas.analyses.traits import TraitsResult
lazy from slsgwas.errors import InputError, SlsgwasError, UsageError
lazy from slsgwas.io.inputs import Inputs
lazy from slsgwas.io.model_file import SavedModel
lazy from slsgwas.report import Report
lazy from slsgwas.report.work import ReportResult, report
lazy from slsgwas.runtime.context import Observer
lazy from slsgwas.runtime.estimate import DryRunFinished, Estimate
lazy from slsgwas.runtime.run import Run

__all__ = [
    "Catalog", "Design", "Draw", "DryRunFinished", "Estimate", "ExportResult", "Filters",
    "FitResult", "Holdout", "HoldoutResult", "InputError", "Inputs", "InteractResult",
    "Interaction", "ModelChoice", "Network", "NetworkResult", "Observer", "Pathways",
    "PathwaysResult", "PcaResult", "Planting", "PredictResult", "Pruning", "QcResult", "Repeats",
    "Report", "ReportResult", "Run", "SampleChecks", "SavedModel", "Scoring", "ScreenResult",
    "Screening", "SimulateResult", "SlsgwasError", "Stability", "StabilityResult", "StudyResult",
    "Subnetwork", "SubnetworkResult", "TraitsResult", "Tuning", "UsageError", "export", "fit",
    "interact", "network", "pathways", "pca", "predict", "qc", "report", "screen", "simulate",
    "stability", "study", "subnetwork",
]  # fmt: skip
