"""The work of `export`. The Catalog's scoring file has version 2.0 of its format."""

import gzip
import shlex

import polars as pl

from slsgwas.analyses.export import Catalog
from slsgwas.analyses.frame import execute
from slsgwas.analyses.result import Result
from slsgwas.analyses.saved import ModelChoice
from slsgwas.errors import InputError
from slsgwas.io.model_file import SavedModel
from slsgwas.io.output import Content
from slsgwas.io.tsv import guarded, tsv
from slsgwas.runtime.context import Context, Observer
from slsgwas.runtime.estimate import Plan
from slsgwas.runtime.run import Run
lazy from slsgwas.analyses.fit.work import FitResult

BUILDS = ("GRCh38", "GRCh37", "NCBI36", "NCBI35", "hg38", "hg19", "hg18", "hg17")
_IS_RS = pl.col("ID").str.contains(r"^rs\d+$")
_PLACED = (pl.col("POS") > 0) & (pl.col("CHROM") != "0")


class ExportResult(Result):
    """The tables of `export`.

    Attributes
    ----------
    weights, frequencies, catalog : DataFrame
        For plink2's --score and --read-freq, and the rows of the PGS Catalog's file.
    """

    weights: pl.DataFrame
    frequencies: pl.DataFrame
    catalog: pl.DataFrame
    _catalog_text: str

    def files(self) -> dict[str, Content]:
        return {
            "weights.tsv": tsv([self.weights], verbatim=True),
            "afreq": self.frequencies.rename({"ID": "#ID"}),
            "pgs.txt.gz": [gzip.compress(self._catalog_text.encode(errors="replace"), mtime=0)],
        }


def export(
    choice: ModelChoice | FitResult,
    catalog: Catalog = Catalog(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ExportResult:
    """A model's genetic score, for plink2 --score and in the PGS Catalog's format.

    Parameters
    ----------
    choice : ModelChoice or FitResult
    catalog : Catalog
    run : Run
    observer : Observer, optional

    Returns
    -------
    ExportResult
    """
    chosen, writes = ModelChoice.of(choice), ["weights.tsv", "afreq", "pgs.txt.gz"]

    def work(context: Context) -> ExportResult | Plan:
        model = chosen.read()
        if model.predictors == "matrix":
            raise InputError(
                f"{chosen.model} was fitted to --matrix input, which has no alleles to export.\n"
                "Score with slsgwas predict --matrix."
            )
        variants = model.table()
        context.counts["model_variants"] = variants.height
        context.note(f"Model {model.id.name} of {model.trait}: {variants.height:,} variants.")
        check_portable(variants, catalog, context)
        if context.dry_run:
            return Plan()
        alleles = each_allele(variants)
        context.record["model"], table = model.id.name, catalog_table(alleles)
        if run.out is not None and variants.height:
            afreq, weights = (
                shlex.quote(f"{run.out}.{suffix}") for suffix in ("afreq", "weights.tsv")
            )
            context.note(
                f"SCORE is SCORE1_SUM of: plink2 --bfile NEW --read-freq {afreq} "
                f"--score {weights} 1 2 3 header cols=+scoresums"
            )
        return ExportResult(
            alleles.select("ID", "A1", "BETA"),
            frequency_table(alleles),
            table,
            catalog_text(model, table, catalog),
        )

    return execute("export", run, observer, [chosen, catalog], writes, work)


def check_portable(variants: pl.DataFrame, catalog: Catalog, context: Context) -> None:
    """Refuse variants that other programs would misread, and name those they will not find."""
    if (equal := variants.filter(pl.col("A1") == pl.col("A2"))).height:
        raise InputError(
            f"{equal.height:,} of the model's variants, such as {equal['ID'][0]}, have the same "
            "code for both alleles, so PLINK would count the wrong one.\n"
            "Correct the .bim or --exclude them and fit again, or score with slsgwas predict."
        )
    made = pl.col("ID").str.starts_with(pl.concat_str("CHROM", "POS", "A2", "A1", separator=":"))
    if count := variants.filter(made).height:
        context.note(
            f"{count:,} variants are named CHROM:POS:A2:A1. PLINK finds them only if the scored "
            "fileset names them so, as slsgwas qc --make-bed does."
        )
    if count := variants.filter(~_IS_RS & ~_PLACED).height:
        context.note(
            f"Variants with neither the rsID nor the position that the Catalog needs: {count:,}."
        )
    if variants.height and catalog.genome_build == "NR":
        context.note("The genome build is written as NR (not reported). --genome-build sets it.")
    elif catalog.genome_build not in ("NR", *BUILDS):
        context.note(f"The Catalog's own tools read only the builds {', '.join(BUILDS)}.")


def each_allele(variants: pl.DataFrame) -> pl.DataFrame:
    """A row for each ALT allele of a site where they count together, with an even share of MEAN."""
    alleles = pl.col("A1").str.split(",")
    shared = variants.with_columns(alleles, MEAN=pl.col("MEAN") / alleles.list.len())
    return shared.explode("A1", empty_as_null=False)


def frequency_table(alleles: pl.DataFrame) -> pl.DataFrame:
    """The rows of an .afreq, which has comma lists for a multiallelic site."""
    table = alleles.select("ID", REF="A2", ALT="A1", ALT_FREQS=(pl.col("MEAN") / 2).clip(0, 1))
    if table["ID"].is_unique().all():
        return table
    lists = pl.col("ALT", "ALT_FREQS").cast(pl.String).str.join(",")
    return table.group_by("ID", "REF", maintain_order=True).agg(lists)


def catalog_table(variants: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that no variant has a value for."""
    table = variants.select(
        rsID=pl.when(_IS_RS | ~_PLACED).then("ID"),
        chr_name=pl.when(_PLACED).then("CHROM"),
        chr_position=pl.when(_PLACED).then("POS"),
        effect_allele=pl.col("A1").str.to_uppercase(),
        other_allele=pl.col("A2").str.to_uppercase(),
        effect_weight="BETA",
        allelefrequency_effect=pl.when(pl.col("ID").is_unique())
        .then(pl.col("MEAN") / 2)
        .clip(0, 1),
        variant_description=pl.when(~_IS_RS).then("ID"),
    )
    return table.select(column for column in table if column.count() or not table.height)


def catalog_text(model: SavedModel, table: pl.DataFrame, catalog: Catalog) -> str:
    name = catalog.pgs_name or f"{model.trait}_{model.id.name}"
    about = {
        "pgs_id": name,
        "pgs_name": name,
        "trait_reported": model.trait,
        "weight_type": "beta",
        "genome_build": catalog.genome_build,
        "variants_number": str(table.height),
    }
    lines = [
        "###PGS CATALOG SCORING FILE - see https://www.pgscatalog.org/downloads/#dl_ftp_scoring "
        "for additional information",
        "#format_version=2.0",
        "##POLYGENIC SCORE (PGS) INFORMATION",
        *(f"#{key}={' '.join(value.split())}" for key, value in about.items()),
        guarded(table).write_csv(separator="\t", quote_style="never"),
    ]
    return "\n".join(lines)
