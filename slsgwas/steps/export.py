"""A model's weights in version 2.0 of the PGS Catalog's scoring file format."""

import polars as pl

from slsgwas.errors import InputError
from slsgwas.model.saved import SavedModel
from slsgwas.runtime.context import Context
from slsgwas.settings.saved import Catalog

BUILDS = ("GRCh38", "GRCh37", "NCBI36", "NCBI35", "hg38", "hg19", "hg18", "hg17")
_IS_RS = pl.col("ID").str.contains(r"^rs\d+$")
_PLACED = (pl.col("POS") > 0) & (pl.col("CHROM") != "0")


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


def catalog_table(variants: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that no variant has a value for."""
    table = variants.select(
        rsID=pl.when(_IS_RS | ~_PLACED).then("ID"),
        chr_name=pl.when(_PLACED).then("CHROM"),
        chr_position=pl.when(_PLACED).then("POS"),
        effect_allele=pl.col("A1").str.to_uppercase(),
        other_allele=pl.col("A2").str.to_uppercase(),
        effect_weight="BETA",
        allelefrequency_effect=(pl.col("MEAN") / 2).clip(0, 1),
        variant_description=pl.when(~_IS_RS).then("ID"),
    )
    return table.select(column for column in table if column.count() or not table.height)


def catalog_text(model: SavedModel, table: pl.DataFrame, catalog: Catalog) -> str:
    name = catalog.pgs_name or f"{model.trait}_{model.name}"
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
        table.write_csv(separator="\t", quote_style="never"),
    ]
    return "\n".join(lines)
