"""How often a default `fit` reports SNPs for a noise trait: python -m benchmarks.noise."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import fileset
from benchmarks.cohorts import Cohort, dimensions
from slsgwas import api

SIZE = "small"
CASE_SHARES = (0.5, 0.05)


def count_selected(prefix: Path, case_share: float, index: int, rule: str) -> int:
    """The number of SNPs reported for one trait that depends on nothing."""
    samples, _ = dimensions(SIZE)
    cases = round(case_share * samples)
    status = np.random.default_rng([cases, index]).permutation(samples) < cases
    pheno = Path(f"{prefix}.pheno")
    fileset.write_samples(pheno, {"NOISE": status.astype(int)})
    inputs = api.Inputs(bfile=prefix, pheno=pheno)
    return api.fit(inputs, tuning=api.Tuning(rule=rule), run=api.Run(threads=1)).selected.height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traits", type=int, default=100, help="noise traits per case share")
    parser.add_argument("--rule", choices=["guarded", "min", "1se"], default=api.Tuning.rule)
    given = parser.parse_args()
    print("| Cases | Rule | Traits with any SNP | Most SNPs |")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Cohort(SIZE).cached(Path(folder))
        for share in CASE_SHARES:
            sizes = [count_selected(prefix, share, i, given.rule) for i in range(given.traits)]
            claims = f"{np.count_nonzero(sizes)} of {given.traits}"
            print(f"| {share:.0%} | {given.rule} | {claims} | {max(sizes)} |", flush=True)


if __name__ == "__main__":
    main()
