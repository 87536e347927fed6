"""From the input files to a study: joined by ID, checked, and cut down to the listed subsets."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from slsgwas.analyses.cohort.loaded import LoadedStudy
from slsgwas.analyses.cohort.losses import refuse_losses, refuse_poor_join
from slsgwas.arrays import Bools
from slsgwas.data import chromosomes
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.study import Study, Trait
from slsgwas.errors import InputError
from slsgwas.files import is_file
from slsgwas.io.covariates import covariate_columns, parse_covariates, sex_covariate
from slsgwas.io.fileset import FAM_BLANKS, Fileset
from slsgwas.io.gene_sets import load_genes
from slsgwas.io.inputs import Inputs
from slsgwas.io.lists import listed_variants, read_id_list, read_sample_list
from slsgwas.io.numbers import Column, as_text
from slsgwas.io.plink import read_filesets
from slsgwas.io.sample_ids import examples
from slsgwas.io.tables import SampleTable, read_sample_table
from slsgwas.io.traits import parse_trait, trait_from_table
from slsgwas.runtime.context import Context
lazy from slsgwas.io.arrays import read_array
lazy from slsgwas.io.bgen import open_bgen
lazy from slsgwas.io.decoding import Wanted, decode
lazy from slsgwas.io.matrix import read_matrix
lazy from slsgwas.io.oxford import read_sample_file
lazy from slsgwas.io.pgen import open_pgen
lazy from slsgwas.io.vcf import open_vcf

FAM_TRAIT = "PHENOTYPE"  # our name for column 6 of the .fam
# A chromosome on which more than this share of genotypes is heterozygous is not Y or MT.
DIPLOID_HETEROZYGOSITY = 0.1


def load(
    inputs: Inputs,
    context: Context,
    *,
    need_trait: bool = False,
    ignore_trait: bool = False,
    all_genes: bool = False,
    wanted: Wanted | None = None,
) -> LoadedStudy:
    """Read and check every input, and leave out the samples and variants that they exclude.

    Samples without a trait value leave if the command needs a trait or a flag asks for one.
    Otherwise column 6 of the .fam only tells QC who the controls are, and may hold NaN.
    With `all_genes`, variants outside the gene sets stay.
    `wanted` is what a saved model asks of files that have to be decoded.
    """
    with context.stage("load"):
        fileset = context.shared("fileset", partial(_read, inputs, wanted, context))
        return _load(fileset, inputs, context, need_trait, ignore_trait, all_genes)


def sample_tables(inputs: Inputs, context: Context) -> dict[str, SampleTable]:
    """The tables PHENO and COVAR, as far as they are given."""
    with context.stage("load"):
        fileset = context.shared("fileset", partial(_read, inputs, None, context))
        return _samples(inputs, fileset.fam, context)[2]


def _samples(
    inputs: Inputs, fam: pl.DataFrame, context: Context
) -> tuple[dict[str, Bools], Bools, dict[str, SampleTable]]:
    """The samples that each list leaves out, those that stay, and their tables."""
    failing = context.shared("sample lists", partial(_unlisted_samples, inputs, fam, context))
    used = ~np.any([np.zeros(fam.height, bool), *failing.values()], axis=0)
    return (
        dict(failing),
        used,
        context.shared("tables", partial(_tables, inputs, fam, used, context)),
    )


def _load(
    fileset: Fileset,
    inputs: Inputs,
    context: Context,
    need_trait: bool,
    ignore_trait: bool,
    all_genes: bool,
) -> LoadedStudy:
    species = fileset.species or Chromosomes()
    wanted = None if inputs.chr is None else species.parse(inputs.chr)
    fam, bim = fileset.fam, fileset.bim
    context.counts.update(samples_read=fam.height, variants_read=bim.height)
    named = inputs.prefixes or inputs.single_files
    context.note(
        f"Read {fam.height:,} samples and {bim.height:,} variants from "
        f"{inputs.array or inputs.matrix or ', '.join(map(str, named))}."
    )
    samples = fam.select("FID", "IID", "SEX", ROW=pl.int_range(fam.height))
    variants = bim.select("ID", "CHROM", "POS", "A1", "A2", "KIND", ROW=pl.int_range(bim.height))

    failing, used, tables = _samples(inputs, fam, context)
    uses_trait = need_trait or inputs.trait_asked_for
    if ignore_trait:
        trait = None
    elif inputs.pheno is None:
        trait = fam_trait(fam, inputs, uses_trait, used, context)
    else:
        trait = trait_from_table(tables["PHENO"], inputs)
        refuse_poor_join(tables["PHENO"], trait, used, need_trait)
    columns = []
    if inputs.covar is not None:
        columns = covariate_columns(tables["COVAR"], inputs.covariate_names or [], inputs)
    covariates = _with_sex(parse_covariates(columns, trait, inputs, context), inputs, samples)
    _check_coded_columns(inputs, tables)

    if uses_trait and trait:
        failing["no_trait"] = np.isnan(trait.values)
        used = used & ~failing["no_trait"]
    if covariates.width:
        lacking = covariates.select(pl.any_horizontal(pl.all().is_null()))
        failing["no_covariate"] = lacking.to_series().to_numpy()
        refuse_losses(covariates, columns, inputs.sample_file, trait if uses_trait else None, used)
    study = LoadedStudy(
        fileset.genotypes,
        samples,
        variants,
        trait,
        covariates,
        fileset,
        tuple(tables.values()),
        removed={"samples": {}, "variants": {}},
        genes=context.shared("genes", partial(load_genes, inputs, variants, species, context)),
        untyped=tuple(column.name for column in columns if not column.declared),
    ).without("samples", failing, context)
    unlisted = dict(
        context.shared(
            "variant lists", partial(_unlisted_variants, inputs, wanted, fileset, context)
        )
    )
    if study.genes and study.genes.sets and not all_genes:
        unlisted["gene_set"] = ~study.genes.in_any_set(variants)
    study = study.without("variants", unlisted, context)
    if fileset.species is None:
        _refuse_diploid_y(study, context)
    unusable = {
        "y_or_mt": study.variants["KIND"].is_in(["Y", "MT"]).to_numpy(),
        "negative_position": study.variants["POS"].to_numpy() < 0,
    }
    if inputs.matrix is not None:  # one table may hold the trait and covariates too
        taken = [name.upper() for name in [*covariates.columns, *([trait.name] if trait else [])]]
        unusable["trait_or_covariate"] = (
            study.variants["ID"].str.to_uppercase().is_in(taken).to_numpy()
        )
    study = study.without("variants", unusable, context)
    _describe(study, context)
    if need_trait:
        check_trait(study)
    return study


def _read(inputs: Inputs, wanted: Wanted | None, context: Context) -> Fileset:
    species = Chromosomes(inputs.chr_set) if inputs.chr_set else None
    if inputs.array is not None:
        fileset = read_array(inputs.array, inputs, species or Chromosomes(), context)
        return replace(fileset, species=species)
    if inputs.matrix is not None:
        return read_matrix(Path(inputs.matrix), inputs.id_column, context)
    if inputs.pfile:
        sources = [open_pgen(prefix, species, context.memory) for prefix in inputs.prefixes]
        return decode(sources, wanted, context)
    if paths := inputs.single_files:
        if absent := [path for path in paths if not is_file(path)]:
            raise InputError(
                f"Cannot find the file {absent[0]}.\n--bgen and --vcf take a file's whole name. "
                "It is read more than once, so it cannot be a pipe."
            )
        listed = None
        if inputs.sample is not None:
            listed = Path(inputs.sample), read_sample_file(Path(inputs.sample), context.memory)
        open_file = open_bgen if inputs.bgen else open_vcf
        return decode([open_file(path, listed, species) for path in paths], wanted, context)
    return read_filesets(inputs.prefixes, species, context)


def _tables(
    inputs: Inputs, fam: pl.DataFrame, used: Bools, context: Context
) -> dict[str, SampleTable]:
    """The tables PHENO and COVAR, as far as they are given."""
    tables: dict[str, SampleTable] = {}
    for stem, source in {"PHENO": inputs.pheno, "COVAR": inputs.covar}.items():
        if tables and source == inputs.pheno and tables["PHENO"].names[0] != "PHENO1":
            tables[stem] = tables["PHENO"]
        elif source is not None:
            table = read_sample_table(source, fam, context, inputs.id_column, stem=stem)
            tables[stem] = replace(table, used=used)
    return tables


def _check_coded_columns(inputs: Inputs, tables: dict[str, SampleTable]) -> None:
    names = {name.upper() for table in tables.values() for name in table.names} | {FAM_TRAIT}
    if unknown := [name for name in inputs.coded_columns if name.upper() not in names]:
        raise InputError(
            f"--missing-code names {unknown[0]}, which is no column of --pheno or --covar."
        )


def check_trait(study: Study) -> None:
    """Refuse a trait that does not vary among the analysed samples."""
    trait = study.trait
    if trait is None or np.ptp(trait.values) > 0:
        return
    same = f"have {trait.values[0]:g}"
    if trait.kind == "binary":
        same = "are cases" if trait.values[0] else "are controls"
    raise InputError(
        f"All {len(trait.values):,} analysed samples {same} for {trait.name}, so there is nothing "
        "to compare.\nCheck --pheno, --pheno-name, --case and the sample lists."
    )


def sample_column(study: LoadedStudy, name: str) -> pl.Series:
    """A column of the --pheno or --covar table for `study.samples`: text, null where missing."""
    problems = []
    for table in study.tables:
        try:
            return as_text(table.column(name).cells).gather(study.samples["ROW"])
        except InputError as error:
            problems.append(str(error))
    message = "\n".join(dict.fromkeys(problems))  # one file may be both tables
    raise InputError(message or f"The column {name} needs a --pheno or --covar table.")


def fam_trait(
    fam: pl.DataFrame, inputs: Inputs, required: bool, used: Bools, context: Context
) -> Trait | None:
    """The trait that the list of samples holds, judged by its `used` rows, or else None."""
    path = inputs.sample_file
    if not inputs.prefixes and (fam["TRAIT"] == FAM_BLANKS["TRAIT"]).all():  # there is no .fam
        if required:
            raise InputError(f"{path} names no trait. Give its table with --pheno.")
        return None
    try:
        column = Column(fam["TRAIT"].alias(FAM_TRAIT), fam["LINE"].to_numpy(), path, used=used)
        trait = parse_trait(column, inputs)
        if np.isnan(trait.values).all():
            raise InputError(f"{path} has no trait in column 6.")
    except InputError as error:
        if required:
            raise InputError(f"{error}\nTo take the trait from a table, give --pheno.") from None
        context.note(f"No trait: column 6 of {path} holds none that can be used as it is.")
        return None
    return trait


def _with_sex(covariates: pl.DataFrame, inputs: Inputs, samples: pl.DataFrame) -> pl.DataFrame:
    if not inputs.sex:
        return covariates
    if "SEX" in covariates.columns:
        raise InputError(
            f"--sex adds the covariate SEX, which {inputs.covar} has too.\n"
            "Drop --sex, or list the other covariates with --covar-name."
        )
    return pl.DataFrame([*covariates, sex_covariate(samples)])


def _unlisted_samples(inputs: Inputs, fam: pl.DataFrame, context: Context) -> dict[str, Bools]:
    failing = {}
    if inputs.keep is not None:
        failing["keep"] = ~read_sample_list(Path(inputs.keep), fam, context, inputs.id_column)
    if inputs.remove is not None:
        failing["remove"] = read_sample_list(
            Path(inputs.remove), fam, context, inputs.id_column, needed=False
        )
    return failing


def _unlisted_variants(
    inputs: Inputs, wanted: set[str] | None, fileset: Fileset, context: Context
) -> dict[str, Bools]:
    bim, failing = fileset.bim, {}
    if wanted is not None:
        failing["chr"] = ~bim["CHROM"].is_in(list(wanted)).to_numpy()
        if failing["chr"].all():
            present = examples(bim["CHROM"].unique(maintain_order=True), 30)
            raise InputError(f"No variant lies on --chr {inputs.chr}. The .bim has {present}.")
    for reason, file in [("extract", inputs.extract), ("exclude", inputs.exclude)]:
        if file is None:
            continue
        ids = read_id_list(Path(file), context.memory)
        listed = listed_variants(ids, bim)
        context.note(f"{file}: {len(ids):,} IDs name {listed.sum():,} variants.")
        if reason == "extract" and not listed.any():
            raise InputError(
                f"No ID in {file} is in the .bim.\nThe list has {examples(pl.Series(ids))}; "
                f"the .bim has {examples(bim['ID'])}."
            )
        failing[reason] = ~listed if reason == "extract" else listed
    return failing


def _refuse_diploid_y(study: LoadedStudy, context: Context) -> None:
    """Catch another species' autosome 24 or 26 before it is left out as Y or MT."""
    for kind in ("Y", "MT"):
        rows = study.rows_of(kind)
        codes = study.fileset.bim["FILE_CHROM"].gather(study.variants["ROW"].gather(rows))
        if not len(rows) or chromosomes.number(codes[0]) is None:
            continue
        counts = study.calls.select(variants=rows).counts(context.pool)[0].sum(axis=0, dtype=int)
        if (share := counts[1] / counts.sum()) > DIPLOID_HETEROZYGOSITY:
            raise InputError(
                f"Chromosome {codes[0]} is {kind} in humans, but {share:.0%} of its genotypes are "
                "heterozygous.\nGive the number of autosomes with --chr-set N (sheep 26, "
                f"cattle 29), or confirm that it is {kind} with --chr-set 22."
            )


def _describe(study: Study, context: Context) -> None:
    if trait := study.trait:
        known = trait.values[~np.isnan(trait.values)]
        summary = f"quantitative, {len(known):,} values"
        if len(known):
            summary += f" from {known.min():g} to {known.max():g}"
        if trait.kind == "binary":
            cases = int(known.sum())
            summary = f"{cases:,} cases and {len(known) - cases:,} controls"
        context.note(f"Trait {trait.name}: {summary}.")
        if unknown := len(trait.values) - len(known):
            context.note(
                f"Samples without a trait value: {unknown:,}. They stay here, but not in a fit; "
                f"--trait {trait.kind} leaves them out."
            )
    if study.covariates.width:
        context.note(f"Covariates: {', '.join(study.covariates.columns)}.")
