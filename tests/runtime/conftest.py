import os
from unittest import mock

import pytest
from support import write_rows
from twins import Toy

from slsgwas.cli.main import cli


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    """The arguments of a short run of each command whose work can be split."""
    folder = tmp_path_factory.mktemp("commands")
    toy = Toy(folder / "in", 300, 900, missing=0.02)
    ranges = [(1, 50_000 * gene + 1, 50_000 * gene + 50_000, f"G{gene}") for gene in range(6)]
    genes = write_rows(folder / "genes.txt", ranges)
    sets = write_rows(folder / "sets.gmt", [(f"S{gene}", "-", f"G{gene}") for gene in range(6)])
    study = ["--bfile", toy.bfile, "--covar", toy.covar]
    tuning = ["--lambda2-grid", "0,0.1", "--folds", 3, "--lambda-grid", "auto:12:0.2"]
    arguments = {
        "qc": [*study, "--mind", 0.03],
        "screen": study,
        "network": study,
        "fit": [*study, *tuning],
        "stability": [*study, "--pairs", 12],
        "pathways": [*study, *tuning, "--genes", genes, "--gene-set", sets],
        "study": ["--samples", 100, "--snps", 50, "--replicates", 6, "--penalty", "lasso"],
    }
    return {name: [name, *map(str, words), "--threads", "1"] for name, words in arguments.items()}


@pytest.fixture
def tables():
    """Runs a command in this process, and returns the bytes of each table that it wrote."""

    def run(arguments, out):
        with mock.patch.dict(os.environ):
            cli.main([*map(str, arguments), "--out", str(out)], standalone_mode=False)
        files = out.parent.glob(f"{out.name}.*.tsv")
        return {file.name.removeprefix(out.name): file.read_bytes() for file in files}

    return run
