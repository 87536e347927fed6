"""The settings that every command shares."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal

from slsgwas.errors import UsageError
from slsgwas.settings.checks import File, check_choice, check_range, flag
from slsgwas.settings.in_memory import Data, InMemory, is_path

TRAIT_KINDS = ("binary", "quantitative")
GENE_FORMATS = ("range", "bed", "gtf")
HWE_SAMPLES = ("both", "controls", "all")
DATA_FIELDS = ("genotypes", "matrix", "sample_table", "variant_table", "pheno", "covar")
FILE_FIELDS = ("keep", "remove", "extract", "exclude", "genes", "gene_set")
FILESET_SUFFIXES = {"bfile": (".bed", ".bim", ".fam"), "pfile": (".pgen", ".pvar", ".psam")}


def check_paths(settings: object, *fields: str) -> None:
    """Refuse data in memory where only a file will do. None passes."""
    for field in fields:
        if (value := getattr(settings, field)) is not None and not is_path(value):
            raise UsageError(
                f"{field} takes a file's path, not a {type(value).__name__}. Write it to a file."
            )


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The files or arrays to read, and the samples and variants to take from them."""

    bfile: File | Sequence[File] = ()  # one prefix, or one per chromosome
    pfile: File | Sequence[File] = ()
    matrix: File | Data | None = None  # samples × continuous predictors
    genotypes: Data | None = None  # samples × variants, copies of A1; or from pandas-plink
    sample_table: Data | None = None  # for an array's rows: IID, FID, SEX, PHENOTYPE
    variant_table: Data | None = None  # for its columns: ID, CHROM, POS, A1, A2
    pandas_plink_ref: Literal["a1", "a0"] | None = None  # read_plink1_bin's `ref`; None is a1
    chr_set: int | None = None  # the number of autosomes; None is human
    pheno: File | Data | None = None
    pheno_name: str | None = None
    trait: Literal["binary", "quantitative"] | None = None
    case: str | None = None
    covar: File | Data | None = None
    covar_name: str | Sequence[str] | None = None  # a string is a comma list
    sex: bool = False
    pcs: int | None = None  # principal components to add as covariates
    id_column: str | None = None
    keep: File | None = None
    remove: File | None = None
    extract: File | None = None
    exclude: File | None = None
    chr: str | None = None
    genes: File | None = None  # gene ranges; alone, they only annotate
    genes_format: Literal["range", "bed", "gtf"] | None = None  # None goes by the file
    gene_set: File | None = None
    gene_set_name: str | Sequence[str] | None = None  # None takes every set of a GMT file
    gene_flank_kb: float = 0

    def __post_init__(self) -> None:
        self._wrap_data()
        check_paths(self, *FILE_FIELDS)
        for field in ("case", "chr"):  # from Python, these come naturally as numbers
            if isinstance(value := getattr(self, field), Integral):
                object.__setattr__(self, field, str(int(value)))
            elif not isinstance(value, str | None):
                raise UsageError(f"{field} takes text, as {flag(field)} does, not {value!r}.")
        if sum(map(bool, [self.bfile, self.pfile, self.matrix, self.genotypes])) != 1:
            raise UsageError(
                "Give genotypes without bfile, pfile or matrix."
                if self.genotypes
                else "Give one of --bfile PREFIX, --pfile PREFIX or --matrix FILE."
            )
        if len({Path(f"{prefix}.any").resolve() for prefix in self.prefixes}) < len(self.prefixes):
            raise UsageError("The same fileset is named twice.")
        check_range(self, "chr_set", 1, 95, whole=True)
        check_range(self, "pcs", 0, 100, whole=True)
        check_choice(self, "trait", TRAIT_KINDS)
        for field, table in [("pheno_name", "pheno"), ("covar_name", "covar")]:
            if getattr(self, field) is not None and getattr(self, table) is None:
                raise UsageError(f"{flag(field)} needs {flag(table)} FILE.")
        if self.matrix is not None:
            self._check_matrix()
        self._check_genes()
        if self.covariate_names == []:
            raise UsageError("--covar-name names no column.")
        if self.case is not None and self.trait == "quantitative":
            raise UsageError("--case is for binary traits; drop it or --trait quantitative.")

    def _wrap_data(self) -> None:
        if hasattr(self.bfile, "shape") or hasattr(self.pfile, "shape"):
            raise UsageError("bfile and pfile take paths. Give an array as genotypes.")
        for field in DATA_FIELDS:
            if (value := getattr(self, field)) is not None and not is_path(value):
                object.__setattr__(self, field, InMemory(field, value))
            elif value is not None and field not in ("matrix", "pheno", "covar"):
                raise UsageError(f"{field} takes data in memory. Give a fileset's path as bfile.")
        for field in ("sample_table", "variant_table", "pandas_plink_ref"):
            if getattr(self, field) and self.array is None:
                raise UsageError(f"{field} describes an array given as genotypes or matrix.")
        check_choice(self, "pandas_plink_ref", ("a1", "a0"))

    @property
    def array(self) -> InMemory | None:
        """The genotypes or continuous predictors, if they are in memory."""
        given = self.genotypes or self.matrix
        return given if isinstance(given, InMemory) else None

    def _check_matrix(self) -> None:
        if self.genes is not None:
            raise UsageError(
                "A --matrix has no positions, so drop --genes. --gene-set matches its column names."
            )
        if self.chr is not None:
            raise UsageError("A --matrix has no chromosomes, so drop --chr, or use --extract.")
        if self.pcs:
            raise UsageError("--pcs needs genotypes. With --matrix, give components in --covar.")
        if self.sex and self.sample_table is None:
            raise UsageError("--sex reads the .fam. With --matrix, give sex in --covar.")

    def _check_genes(self) -> None:
        check_choice(self, "genes_format", GENE_FORMATS)
        check_range(self, "gene_flank_kb", 0, 1_000_000)
        needs = {"genes_format": "genes", "gene_flank_kb": "genes", "gene_set_name": "gene_set"}
        for field, file in (needs | ({} if self.matrix else {"gene_set": "genes"})).items():
            if getattr(self, field) and getattr(self, file) is None:
                raise UsageError(f"{flag(field)} needs {flag(file)} FILE.")

    @property
    def _suffixes(self) -> tuple[str, str, str]:
        return FILESET_SUFFIXES["pfile" if self.pfile else "bfile"]

    @property
    def prefixes(self) -> list[str]:
        """The filesets' prefixes. The path of one of a fileset's files stands for it."""
        given, suffixes = self.pfile or self.bfile, self._suffixes
        return [
            path.rpartition(".")[0]
            if path.endswith(suffixes) and not Path(path + suffixes[0]).exists()
            else path
            for path in map(os.fsdecode, [given] if isinstance(given, str | os.PathLike) else given)
        ]

    @property
    def sample_file(self) -> Path:
        """The file that lists the samples."""
        if self.array:
            return (self.sample_table or self.array).label
        return Path(self.matrix or self.prefixes[0] + self._suffixes[2])

    @property
    def trait_asked_for(self) -> bool:
        """Whether a flag names or describes the trait."""
        return any(value is not None for value in (self.pheno, self.trait, self.case))

    @property
    def covariate_names(self) -> list[str] | None:
        """The columns of --covar to use, or None for all."""
        if isinstance(self.covar_name, str):
            return [name.strip() for name in self.covar_name.split(",") if name.strip()]
        return None if self.covar_name is None else list(self.covar_name)

    @property
    def files(self) -> list[Path]:
        """Every file that these settings read."""
        filesets = [prefix + suffix for prefix in self.prefixes for suffix in self._suffixes]
        others = [self.pheno, self.covar, *(getattr(self, field) for field in FILE_FIELDS)]
        return [Path(file) for file in [*filesets, self.matrix, *others] if is_path(file)]


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Quality-control thresholds. A value equal to its threshold passes."""

    mind: float = 1.0
    geno: float = 0.1
    hwe: float = 1e-6
    hwe_in: Literal["both", "controls", "all"] = "both"
    maf: float = 0.05

    def __post_init__(self) -> None:
        for field in ["mind", "geno", "hwe"]:
            check_range(self, field, 0, 1)
        check_range(self, "maf", 0, 0.5)
        check_choice(self, "hwe_in", HWE_SAMPLES)
