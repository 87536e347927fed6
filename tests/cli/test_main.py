import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from support import COMMAND, random_genotypes, read_tsv, run_cli, write_fileset

from slsgwas import __version__


@pytest.fixture
def folder(tmp_path):
    write_fileset(tmp_path / "s", random_genotypes(800, 300), chrom=[1, 2, 3] * 100)
    return tmp_path


def snapshot(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def run_patched(folder, patch):
    """Run `qc --make-bed` in a process where `patch` runs while the .bed is being written."""
    script = f"""
import os, signal, sys
from slsgwas.cli.main import main
from slsgwas.data.genotypes import Genotypes
def bed_slices(self):
    {patch}
    yield
Genotypes.bed_slices = bed_slices
sys.exit(main("qc --bfile s --make-bed --maf 0.3".split()))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["qc", "--help"]])
def test_help_imports_no_numpy(arguments):
    done = run_cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "click" in done.stderr and "numpy" not in done.stderr
    assert __version__ in done.stdout or "Usage: slsgwas" in done.stdout


def test_qc_with_plinks_bare_flags_and_lists(folder):
    arguments = "qc --bfile s --mind --maf --chr 1 3 --quiet --out o"
    done = run_cli(*arguments.split(), cwd=folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == "" and "scipy" not in done.stderr
    record = json.loads((folder / "o.run.json").read_text())
    assert record["command_line"] == f"slsgwas {arguments}"
    assert [record["settings"][name] for name in ["mind", "geno", "maf"]] == [0.1, 0.1, 0.01]
    variants = read_tsv(folder / "o.variants.tsv")
    header = "ID CHROM POS A1 A2 A1_FREQ MISSING HWE_P HWE_P_CONTROLS STATUS"
    assert " ".join(variants.columns) == header
    assert variants["STATUS"].to_list() == ["pass", "chr", "pass"] * 100
    assert read_tsv(folder / "o.samples.tsv").columns == ["FID", "IID", "MISSING", "STATUS"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("qc", 2, "--bfile"),
        ("qc --bfile s --maf nan", 2, "--maf must be"),
        ("qc --bfile s --mfa 1", 2, "--maf"),
        ("qc --bfile s --keep a --keep b", 2, "twice"),
        ("qc --bfile s --make-bed --out s", 2, "would replace the input"),
        ("qc --bfile absent", 1, "absent.bed"),
        ("qc --bfile s --pheno [/absent]", 1, "[/absent]"),
        ("qc --bfile absent --out new/folder/o", 1, "absent.bed"),
        ("qc --bfile absent --out s.bed/o", 1, "--out"),
    ],
)
def test_errors_are_short_and_write_nothing(folder, arguments, code, message):
    before = snapshot(folder)
    error = run_cli(*arguments.split(), code=code, cwd=folder).stderr
    assert message in error and len(error.splitlines()) <= 5
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("patch", "code", "message"),
    [
        ("signal.raise_signal(signal.SIGINT)", 130, "Interrupted"),
        ("signal.raise_signal(signal.SIGTERM)", 143, "Terminated"),
        ("signal.raise_signal(signal.SIGXCPU)", 128 + signal.SIGXCPU, "Terminated"),
        ("signal.raise_signal(signal.SIGKILL)", -signal.SIGKILL, ""),
        ("raise MemoryError", 1, "Out of memory"),
        ("raise KeyError(7)", 1, "SLSGWAS_TRACEBACK"),
    ],
)
def test_a_stopped_run_keeps_the_old_outputs(folder, patch, code, message):
    run_cli("qc", "--bfile", "s", "--make-bed", cwd=folder)
    before = snapshot(folder)
    done = run_patched(folder, patch)
    assert done.returncode == code
    assert message in done.stderr and "Traceback" not in done.stderr
    after = snapshot(folder)
    if code == -signal.SIGKILL:
        after = {
            name: data for name, data in after.items() if not name.endswith((".partial", ".lock"))
        }
    assert after == before


def test_a_full_disk_leaves_nothing(folder):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    before = snapshot(folder)
    arguments = ["qc", "--bfile", "s", "--make-bed"]
    done = run_cli(*arguments, code=1, cwd=folder, preexec_fn=limit_file_size)
    assert "Cannot write slsgwas.bed" in done.stderr
    assert snapshot(folder) == before


def test_a_closed_pipe_does_not_end_the_run(folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "qc", "--bfile", folder / "s", "--out", folder / "o"]
    assert subprocess.run(command, stdout=writer).returncode == 0
    os.close(writer)
    assert (folder / "o.snplist").exists()
