"""The files or arrays that a command reads."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from slsgwas.errors import UsageError
from slsgwas.files import File, is_file
from slsgwas.io.in_memory import Data, InMemory, is_path
from slsgwas.options import Names, Numbers, Settings, comma_list, flag, option

DATA_FIELDS = ("genotypes", "matrix", "sample_table", "variant_table", "pheno", "covar")
FILESET_SUFFIXES = {"bfile": (".bed", ".bim", ".fam"), "pfile": (".pgen", ".pvar", ".psam")}


class Inputs(Settings):
    """The files or arrays to read, and the samples and variants to take from them.

    `matrix`, `pheno` and `covar` take a path, an array or a data frame.
    """

    bfile: File | Sequence[File] = option(
        (), "PREFIX", "PLINK .bed, .bim and .fam. Repeat it for one fileset per chromosome."
    )
    pfile: File | Sequence[File] = option((), "PREFIX", "PLINK 2 .pgen, .pvar and .psam, likewise.")
    bgen: File | Sequence[File] = option((), "FILE", "BGEN dosages, likewise.")
    vcf: File | Sequence[File] = option((), "FILE", "VCF or BCF, likewise: DS, or else GT.")
    sample: File | None = option(None, "FILE", "The Oxford .sample of --bgen or --vcf.")
    matrix: File | Data | None = option(
        None, "FILE", "Continuous predictors instead: a table with samples in rows."
    )
    chr_set: int | None = option(
        None, "N", "Number of autosomes, if the species is not human.", 1, 999_999
    )

    genotypes: Data | None = option(
        None, "", "Samples × variants: copies of A1, or a pandas-plink array."
    )
    sample_table: Data | None = option(None, "", "An array's rows: IID, FID, SEX and PHENOTYPE.")
    variant_table: Data | None = option(None, "", "Its columns: ID, CHROM, POS, A1 and A2.")
    pandas_plink_ref: Literal["a1", "a0"] | None = option(
        None, "", "The `ref` of read_plink1_bin; None is a1."
    )

    pheno: File | Data | None = option(
        None, "FILE", "Table of traits, joined by ID. Without it, column 6 of the .fam."
    )
    pheno_name: str | None = option(
        None, "A,B|all", "The column of --pheno. screen and fit take several."
    )
    trait: Literal["binary", "quantitative"] | None = option(
        None, "", "The kind of trait, if it is unclear."
    )
    case: str | None = option(None, "VALUE", "The trait value that marks a case.")
    missing_code: Names | Numbers | None = option(
        None, "V,V", "More values that mean no answer. NAME=V is for one column.", multiple=True
    )
    keep_extremes: bool = option(False, "", "Accept values that lie far from all the others.")
    covar: File | Data | None = option(None, "FILE", "Table of covariates, joined by ID.")
    covar_name: Names | None = option(
        None, "A,B", "Columns of --covar, or ranges: PC1-PC4.  [default: all]", words=True
    )
    covar_type: Names | None = option(
        None, "NAME=TYPE", "Read a covariate as a number, or as levels.", multiple=True
    )
    sex: bool = option(False, "", "Add the .fam's sex as covariate SEX.")
    id_column: str | None = option(
        None, "NAME", "The column of sample IDs, if its name is unusual."
    )

    structure: Literal["auto", "none"] = option(
        "auto", "", "Look for ancestry and relatives, and allow for them."
    )
    pcs: int | str | None = option(
        None,
        "auto|K",
        "Principal components to add as covariates.  [default: auto]",
        0,
        100,
        type=str,
    )
    transform: Literal["auto", "none", "rank"] | None = option(
        None, "", "Test a quantitative trait's normal scores.  [default: auto, if it is skewed]"
    )
    fdr: float = option(0.05, "SHARE", "The share of signals that may be false.", 1e-300, 0.5)

    keep: File | None = option(None, "FILE", "Use only these samples.")
    remove: File | None = option(None, "FILE", "Leave these samples out.")
    extract: File | None = option(None, "FILE", "Use only these variants.")
    exclude: File | None = option(None, "FILE", "Leave these variants out.")
    chr: str | None = option(
        None, "LIST", "Use only these chromosomes, such as 1-4,22,X.", words=True
    )

    genes: File | None = option(
        None, "FILE", "Gene ranges: a PLINK range list, BED, GTF or GFF3. Names the hits."
    )
    genes_format: Literal["range", "bed", "gtf"] | None = option(
        None, "", "Its format, if that is unclear."
    )
    gene_set: File | None = option(
        None, "FILE", "Use only variants in these genes: a list of names, or a GMT file."
    )
    gene_set_name: Names | None = option(
        None, "A,B", "The sets of the GMT to use.  [default: all]", multiple=True
    )
    gene_flank_kb: float = option(
        0, "KB", "Extend each gene by this much on both sides.", 0, 1_000_000
    )

    def __post_init__(self) -> None:
        self._wrap_data()
        if isinstance(self.pcs, str):
            if not (self.pcs.lower() == "auto" or self.pcs.isdecimal()):
                raise UsageError(f"--pcs takes auto or a whole number, not {self.pcs!r}.")
            object.__setattr__(self, "pcs", int(self.pcs) if self.pcs.isdecimal() else None)
        super().__post_init__()
        if isinstance(self.pheno_name, list | tuple):
            object.__setattr__(self, "pheno_name", ",".join(self.pheno_name))
        for field in ("case", "chr"):  # from Python, these come naturally as numbers
            if isinstance(value := getattr(self, field), Integral):
                object.__setattr__(self, field, str(int(value)))
            elif not isinstance(value, str | None):
                raise UsageError(f"{field} takes text, as {flag(field)} does, not {value!r}.")
        for field in ("missing_code", "covar_type"):  # one spelling, for run.json too
            given = getattr(self, field)
            items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            words = comma_list(",".join(str(item) for item in items if item is not None))
            object.__setattr__(self, field, words or None)
        if (
            not {*self.covariate_types.values()} <= {"number", "levels"}
            or "" in self.covariate_types
        ):
            raise UsageError("--covar-type takes NAME=number or NAME=levels.")
        given = [self.bfile, self.pfile, self.bgen, self.vcf, self.matrix, self.genotypes]
        if sum(map(bool, given)) != 1:
            raise UsageError(
                "Give genotypes without bfile, pfile, bgen, vcf or matrix."
                if self.genotypes
                else "Give one of --bfile PREFIX, --pfile PREFIX, --bgen FILE, --vcf FILE or "
                "--matrix FILE."
            )
        paths = [*(Path(f"{prefix}.any") for prefix in self.prefixes), *self.single_files]
        if len(set(map(Path.resolve, paths))) < len(paths):
            raise UsageError("The same fileset is named twice.")
        self.require(self.single_files, "--bgen FILE or --vcf FILE", "sample")
        self.require(self.pheno is not None, "--pheno FILE", "pheno_name")
        self.require(self.covar is not None, "--covar FILE", "covar_name", "covar_type")
        if self.matrix is not None:
            self._check_matrix()
        self.require(self.genes, "--genes FILE", "genes_format", "gene_flank_kb")
        self.require(self.genes or self.matrix, "--genes FILE", "gene_set")
        self.require(self.gene_set or not self.gene_set_name, "--gene-set FILE", "gene_set_name")
        if self.covariate_names == []:
            raise UsageError("--covar-name names no column.")
        if self.case is not None and self.trait == "quantitative":
            raise UsageError("--case is for binary traits; drop it or --trait quantitative.")

    def _wrap_data(self) -> None:
        if any(hasattr(each, "shape") for each in (self.bfile, self.pfile, self.bgen, self.vcf)):
            raise UsageError("bfile, pfile, bgen and vcf take paths. Give an array as genotypes.")
        for field in DATA_FIELDS:
            if (value := getattr(self, field)) is not None and not is_path(value):
                object.__setattr__(self, field, InMemory(field, value))
            elif value is not None and field not in ("matrix", "pheno", "covar"):
                raise UsageError(f"{field} takes data in memory. Give a fileset's path as bfile.")
        for field in ("sample_table", "variant_table", "pandas_plink_ref"):
            if getattr(self, field) and self.array is None:
                raise UsageError(f"{field} describes an array given as genotypes or matrix.")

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

    @property
    def _suffixes(self) -> tuple[str, str, str]:
        return FILESET_SUFFIXES["pfile" if self.pfile else "bfile"]

    @property
    def prefixes(self) -> list[str]:
        """The filesets' prefixes. The path of one of a fileset's files stands for it."""
        suffixes = self._suffixes
        return [
            path.removesuffix(".zst").rpartition(".")[0]
            if path.removesuffix(".zst").endswith(suffixes) and not is_file(path + suffixes[0])
            else path
            for path in _paths(self.pfile or self.bfile)
        ]

    @property
    def single_files(self) -> list[Path]:
        """The files of --bgen or --vcf."""
        return list(map(Path, _paths(self.bgen or self.vcf)))

    @property
    def sample_file(self) -> Path:
        """The file that lists the samples."""
        if self.array:
            return (self.sample_table or self.array).label
        if self.single_files:
            return Path(self.sample or self.single_files[0])
        return Path(self.matrix or self.prefixes[0] + self._suffixes[2])

    @property
    def n_pcs(self) -> int | None:
        """The number of components asked for, or None to leave it to the data."""
        return None if self.pcs is None else int(self.pcs)

    @property
    def trait_asked_for(self) -> bool:
        """Whether a flag names or describes the trait."""
        return any(value is not None for value in (self.pheno, self.trait, self.case))

    @property
    def covariate_names(self) -> list[str] | None:
        """The columns of --covar to use, or None for all."""
        return None if self.covar_name is None else comma_list(self.covar_name)

    @property
    def covariate_types(self) -> dict[str, str]:
        """--covar-type by column."""
        return dict(_assignments(self.covar_type))

    @property
    def coded_columns(self) -> list[str]:
        """The columns that --missing-code names."""
        return [name for name, _ in _assignments(self.missing_code) if name]

    def codes(self, column: str = "") -> list[str]:
        """The values of --missing-code that name this column or, by default, none."""
        return [
            code for name, code in _assignments(self.missing_code) if name.upper() == column.upper()
        ]

    @property
    def files(self) -> list[Path]:
        filesets = [member(prefix, suffix) for prefix in self.prefixes for suffix in self._suffixes]
        return [*filesets, *self.single_files, *super().files]


def member(prefix: str, suffix: str) -> Path:
    """One file of a fileset. PLINK 2 may have compressed its list of variants."""
    plain, packed = Path(prefix + suffix), Path(f"{prefix}{suffix}.zst")
    return (
        packed if suffix in (".pvar", ".bim") and not is_file(plain) and is_file(packed) else plain
    )


def _paths(given: File | Sequence[File]) -> list[str]:
    return list(map(os.fsdecode, [given] if isinstance(given, str | os.PathLike) else given))


def _assignments(words: Any) -> list[tuple[str, str]]:
    return [word.rpartition("=")[::2] for word in words or []]
