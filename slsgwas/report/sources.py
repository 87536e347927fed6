"""Which run wrote which file under a prefix, and which of those runs belong together."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import polars as pl

from slsgwas.analyses.cohort import Filters
from slsgwas.analyses.wording import listed
from slsgwas.errors import InputError
from slsgwas.io.inputs import FILESET_SUFFIXES
from slsgwas.io.runs import FinishedRun
from slsgwas.options import flag
from slsgwas.runtime.record import identify, suffixes_of

# The first of these that a prefix holds is the run that the others are compared with.
OF_ONE_TRAIT = ("fit", "stability", "screen", "interact", "pathways")
COMMANDS = ("traits", *OF_ONE_TRAIT, "qc", "pca", "study", "predict")
OWN_DATA = ("study", "predict")
WITHOUT_TRAIT = ("qc", "pca")
# What else decides the samples, variants and covariates of an analysis.
FILES = ("covar", "keep", "remove", "extract", "exclude", "gene_set", "validation")
VALUES = ["covar_name", "sex", "pcs", "chr", "chr_set", "gene_set_name", "trait", "holdout"]
VALUES += ["missing_code", "covar_type"]
EVIDENCE = ["structure", "transform", "fdr"]  # which only the commands that test compare
GENOTYPE_SUFFIXES = {suffix for each in FILESET_SUFFIXES.values() for suffix in each} | {".zst"}
# The folders of an absolute path, alone or after a flag's "=".
FOLDERS = re.compile(r"(^|=)(~?/.*/|~?/)", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """One run of one command. It reads only the files that this run wrote."""

    run: FinishedRun
    record: dict[str, Any]
    read: list[Path] = field(default_factory=list)

    @property
    def command(self) -> str:
        return str(self.record["command"])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.record["settings"])

    @property
    def counts(self) -> dict[str, int]:
        return dict(self.record["counts"])

    @property
    def call(self) -> str:
        """The command line, less the folders and hosts that belong to the user's machines."""
        program, *words = shlex.split(self.record["command_line"])
        if program != "slsgwas":
            return "Called from Python"
        words = [re.sub(r"\w+://.*", "ADDRESS", FOLDERS.sub(r"\1", word)) for word in words]
        return shlex.join([program, *words])

    @property
    def single_tests(self) -> str:
        """The tests behind a screen's assoc.tsv, or a fit's marginal.tsv."""
        settings = self.settings
        if self.record.get("association", {}).get("mixed_model"):
            return "score tests in the mixed model"
        transformed = settings.get("transform") in ("auto", "rank")
        if self.command == "fit" or settings.get("structure") == "auto" or transformed:
            return "score tests"
        return "Wald tests" if "cases" in self.counts else "t tests"

    @property
    def noun(self) -> str:
        """What a column of the data is called."""
        return "predictor" if self.settings.get("matrix") else "SNP"

    @property
    def suffixes(self) -> list[str]:
        return suffixes_of(self.record)

    def removed(self, axis: str) -> dict[str, int]:
        """How many samples or variants left at each step that removed any, in order."""
        start = f"{axis}_removed_"
        counts = self.counts.items()
        return {key.removeprefix(start): n for key, n in counts if n and key.startswith(start)}

    def wrote(self, suffix: str) -> bool:
        return suffix in self.suffixes

    def path(self, suffix: str) -> Path:
        """A file of this run, noted as an input of the report."""
        if not (self.wrote(suffix) and self.run.has(suffix)):
            raise InputError(
                f"The report needs {self.run.path(suffix)} from slsgwas {self.command}.\n"
                "Put that file back, or run the command again."
            )
        self.read.append(self.run.path(suffix))
        return self.run.path(suffix)

    def table(self, suffix: str, needed: str = "") -> pl.DataFrame:
        """One of this run's tables. `needed` lists columns, separated by spaces."""
        self.path(suffix)
        return self.run.table(suffix, needed.split())

    def checksum(self, setting: str) -> str | None:
        """Of the file that a setting names; None if it names none."""
        return self._checksum(given) if (given := self.settings.get(setting)) else None

    def _checksum(self, given: str) -> str:
        tail = Path(str(given)).parts
        files = [f for f in self.record["inputs"] if Path(f["path"]).parts[-len(tail) :] == tail]
        return self.digest(min(files, key=lambda file: len(file["path"]), default={}))

    def digest(self, file: dict[str, Any]) -> str:
        # An input without a checksum, such as a pipe, matches no other run's.
        return str(file.get("sha256") or file.get("sha256_sampled") or self.command)

    @property
    def genotypes(self) -> set[str]:
        files = [f for f in self.record["inputs"] if Path(f["path"]).suffix in GENOTYPE_SUFFIXES]
        sums = {self.digest(file) for file in files if self.digest(file) != self.checksum("genes")}
        given = self.settings.get("bgen") or self.settings.get("vcf") or []
        sums |= set(map(self._checksum, [given] if isinstance(given, str) else given))
        return sums or {self.checksum("matrix") or self.command}

    def other_trait(self, other: Source) -> bool:
        # A file with a single trait needs no name.
        names = {str(name).upper() for s in (self, other) if (name := s.settings.get("pheno_name"))}
        return (
            len(names) > 1
            or self.checksum("pheno") != other.checksum("pheno")
            or self.settings.get("case") != other.settings.get("case")
        )

    def differences(self, other: Source) -> list[str]:
        """The flags by which two runs on the same genotypes analysed different data."""
        values = [*VALUES, *(each.name for each in fields(Filters))]
        mine, theirs = self.settings, other.settings
        names = [name for name in FILES if self.checksum(name) != other.checksum(name)]
        names += [name for name in values if (mine.get(name) or 0) != (theirs.get(name) or 0)]
        if "association" in self.record and "association" in other.record:
            names += [name for name in EVIDENCE if mine[name] != theirs[name]]
        if mine.get("gene_set") and theirs.get("gene_set"):
            names += ["genes"] * (self.checksum("genes") != other.checksum("genes"))
            names += ["gene_flank_kb"] * (mine["gene_flank_kb"] != theirs["gene_flank_kb"])
        return [flag(name) for name in names]


class Sources:
    """The latest run of each command, less those on other genotypes or another trait."""

    def __init__(self, run: FinishedRun) -> None:
        self.run = run
        found = [Source(run, record) for name in COMMANDS if (record := run.record(name))]
        found = [each for each in found if each.command != "predict" or each.wrote("accuracy.tsv")]
        latest = (r["command"] for r in run.records() if r["command"] in ("traits", *OF_ONE_TRAIT))
        if next(latest, None) != "traits":  # a later run of one trait takes the prefix over
            found = [each for each in found if each.command != "traits"]
        if not found:
            raise InputError(_nothing_to_report(run))
        self.main, *others = found
        self.left_out: list[str] = []
        self._kept = {self.main.command: self.main}
        for source in others:
            if reason := self._unrelated(source):
                self.left_out.append(
                    f"Left out the {source.command} run of {source.record['started']}: {reason}."
                )
            else:
                self._kept[source.command] = source

    def __iter__(self) -> Iterator[Source]:
        return iter(self._kept.values())

    def get(self, command: str) -> Source | None:
        return self._kept.get(command)

    def caveats(self, source: Source) -> Sequence[str]:
        """How a run's data differ from the main run's."""
        if source.command in OWN_DATA or source is self.main:
            return []
        if source.genotypes != self.main.genotypes:
            return [f"This run made the fileset that {self.main.command} analysed."]
        flags = source.differences(self.main)
        if source.command in WITHOUT_TRAIT:
            flags = [each for each in flags if each != "--pcs"]
        return [f"This run differs from {self.main.command} in {listed(flags)}."] if flags else []

    def _unrelated(self, source: Source) -> str | None:
        main = self.main
        if source.command in ("interact", "predict") and main.command == "fit":
            model = main.digest(identify(main.path("model.json")))
            if source.checksum("model") != model:
                return "it used another model than this fit's"
        if source.command in OWN_DATA:
            return None
        if main.command == "traits" and source.command in OF_ONE_TRAIT:
            return "a later run of several traits has this prefix"
        if source.genotypes != main.genotypes and not self._made_fileset(source):
            return f"its genotype files do not match those of {main.command}"
        if source.command not in WITHOUT_TRAIT and source.other_trait(main):
            return f"its trait or --pheno file does not match that of {main.command}"
        return None

    def _made_fileset(self, source: Source) -> bool:
        """Whether this is a `qc --make-bed` whose output the main run read."""
        files = [identify(self.run.path(suffix)) for suffix in ("bed", "bim", "fam")]
        return source.wrote("bed") and set(map(source.digest, files)) == self.main.genotypes


def _nothing_to_report(run: FinishedRun) -> str:
    path, wanted = run.path("run.json"), listed([*COMMANDS[1:-1], "predict --pheno"], "or")
    if not run.has("run.json"):
        return f"There is no {path}.\nGive the --out prefix of a finished {wanted}."
    if not run.records():
        return f"{path} is not a record as slsgwas writes it.\nRun the analysis again."
    return f"{path} holds nothing to draw.\nGive the --out prefix of a finished {wanted}."
