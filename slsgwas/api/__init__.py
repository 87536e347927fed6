"""One function per command. They return data frames and print nothing.

NumPy and polars are imported only when a function is called.
"""

from slsgwas.analyses.cohort import Filters, Pruning
from slsgwas.analyses.export import Catalog, export_job
from slsgwas.analyses.fit import fit_job
from slsgwas.analyses.fit.settings import Holdout, Screening, Tuning
from slsgwas.analyses.interact import Interaction, interact_job
from slsgwas.analyses.network import Network, network_job
from slsgwas.analyses.pathways import Pathways, pathways_job
from slsgwas.analyses.pca import pca_job
from slsgwas.analyses.predict import Scoring, predict_job
from slsgwas.analyses.qc import SampleChecks, qc_job
from slsgwas.analyses.saved import ModelChoice
from slsgwas.analyses.screen import screen_job
from slsgwas.analyses.simulation import simulate_job, study_job
from slsgwas.analyses.simulation.settings import Design, Draw, Planting, Repeats
from slsgwas.analyses.stability import Stability, stability_job
from slsgwas.analyses.subnetwork import Subnetwork, subnetwork_job
from slsgwas.api.frame import command
from slsgwas.errors import InputError, SlsgwasError, UsageError
from slsgwas.io.inputs import Inputs
from slsgwas.report import Report, report_job
from slsgwas.runtime.context import Observer
from slsgwas.runtime.estimate import DryRunFinished, Estimate
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.export.work import ExportResult
lazy from slsgwas.analyses.fit.holdout import HoldoutResult
lazy from slsgwas.analyses.fit.work import FitResult
lazy from slsgwas.analyses.interact.work import InteractResult
lazy from slsgwas.analyses.network.work import NetworkResult
lazy from slsgwas.analyses.pathways.work import PathwaysResult
lazy from slsgwas.analyses.pca.work import PcaResult
lazy from slsgwas.analyses.predict.work import PredictResult
lazy from slsgwas.analyses.qc.work import QcResult
lazy from slsgwas.analyses.screen.work import ScreenResult
lazy from slsgwas.analyses.simulation.simulate import SimulateResult
lazy from slsgwas.analyses.simulation.study import StudyResult
lazy from slsgwas.analyses.stability.work import StabilityResult
lazy from slsgwas.analyses.subnetwork.work import SubnetworkResult
lazy from slsgwas.io.model_file import SavedModel
lazy from slsgwas.report.work import ReportResult

export = command(export_job)
fit = command(fit_job)
interact = command(interact_job)
network = command(network_job)
pathways = command(pathways_job)
pca = command(pca_job)
predict = command(predict_job)
qc = command(qc_job)
report = command(report_job)
screen = command(screen_job)
simulate = command(simulate_job)
stability = command(stability_job)
study = command(study_job)
subnetwork = command(subnetwork_job)

__all__ = [
    "Catalog", "Design", "Draw", "DryRunFinished", "Estimate", "ExportResult", "Filters",
    "FitResult", "Holdout", "HoldoutResult", "InputError", "Inputs", "InteractResult",
    "Interaction", "ModelChoice", "Network", "NetworkResult", "Observer", "Pathways",
    "PathwaysResult", "PcaResult", "Planting", "PredictResult", "Pruning", "QcResult", "Repeats",
    "Report", "ReportResult", "Run", "SampleChecks", "SavedModel", "Scoring", "ScreenResult",
    "Screening", "SimulateResult", "SlsgwasError", "Stability", "StabilityResult", "StudyResult",
    "Subnetwork", "SubnetworkResult", "Tuning", "UsageError", "export", "fit", "interact",
    "network", "pathways", "pca", "predict", "qc", "report", "screen", "simulate", "stability",
    "study", "subnetwork",
]  # fmt: skip
