"""The printed table of a speed run."""

import os
import platform
import re
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks import peers
from benchmarks.rows import Findings
from benchmarks.trial import Check, Measurement
from slsgwas import __version__

OBJECTIVE_SLACK = 1e-6
LINE = "  {:<20} {:>7} {:>9} {:>8} {:>12} {:>8} {:>11}"
COLUMNS = ("program", "threads", "seconds", "peak MB", "objective", "KKT", "ours - its")


def print_setting(peer_folder: Path) -> None:
    """The hardware and versions that the figures depend on."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    print(f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores")
    print(f"slsgwas: {__version__}, kernels: {os.getenv('SLSGWAS_KERNELS', 'automatic')}")
    for peer in peers.PEERS:
        print(f"{peer}: {peers.version(peer, peer_folder) or 'absent'}")
    print("BLAS kernel:", *{pool.get("architecture", "unknown") for pool in threadpool_info()})
    if "OPENBLAS_CORETYPE" in os.environ:
        print("OPENBLAS_CORETYPE is set and may slow the peers: see benchmarks/README.md.")


def print_check(check: Check) -> None:
    print(f"  {check.text}" + {True: ": met", False: ": MISSED", None: ""}[check.met], flush=True)


def print_row(findings: Findings, target: float | None) -> None:
    """Print findings as they arrive, then our ratio to the rivals unless `target` is None."""
    runs: list[Measurement] = []
    for found in findings:
        if isinstance(found, Check):
            print_check(found)
            continue
        if not runs:
            print(LINE.format(*COLUMNS))
        runs.append(found)
        numbers = (found.seconds, found.peak_mb, found.objective, found.violation, found.our_excess)
        formats = zip(numbers, (".3f", ".0f", ".9f", ".1e", "+.1e"), strict=True)
        cells = ("" if number is None else format(number, spec) for number, spec in formats)
        print(LINE.format(found.program, found.threads, *cells).rstrip(), flush=True)
    if len(runs) < 2 or target is None:
        return

    ours, *rivals = runs
    fastest = min(rivals, key=lambda run: run.seconds)
    ratio = fastest.seconds / ours.seconds
    text = f"{ratio:.2f}× as fast as {fastest.program}"
    print_check(Check(f"{text}, target {target}×", ratio >= target) if target else Check(text))
    if ours.objective is not None:
        excess = max(run.our_excess or 0 for run in rivals)
        text = f"objective at most {OBJECTIVE_SLACK} above the peers' at every λ"
        print_check(Check(text, excess <= OBJECTIVE_SLACK))
