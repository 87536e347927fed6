"""The `export` command."""

import gzip
import shlex
from dataclasses import dataclass

import polars as pl

from slsgwas.api.session import open_session
from slsgwas.errors import InputError
from slsgwas.model import saved
from slsgwas.runtime.context import Observer
from slsgwas.settings.running import Run
from slsgwas.settings.saved import Catalog, ModelChoice
from slsgwas.steps.export import catalog_table, catalog_text, check_portable


@dataclass(frozen=True)
class ExportResult:
    weights: pl.DataFrame
    frequencies: pl.DataFrame
    catalog: pl.DataFrame


def export(
    choice: ModelChoice,
    catalog: Catalog = Catalog(),
    run: Run = Run(),
    *,
    observer: Observer | None = None,
) -> ExportResult:
    """A saved model's genetic score, for plink2 --score and in the PGS Catalog's format."""
    with open_session(
        "export",
        run,
        observer,
        settings=[choice, catalog],
        reads=[choice.model],
        writes=["weights.tsv", "afreq", "pgs.txt.gz"],
    ) as session:
        context, outputs = session.context, session.outputs
        model = saved.read(choice.model).pick(choice.penalty, choice.screen_top)
        if model.predictors == "matrix":
            raise InputError(
                f"{choice.model} was fitted to --matrix input, which has no alleles to export.\n"
                "Score with slsgwas predict --matrix."
            )
        variants = model.table()
        context.counts["model_variants"] = variants.height
        context.note(f"Model {model.name} of {model.trait}: {variants.height:,} variants.")
        check_portable(variants, catalog, context)
        result = ExportResult(
            variants.select("ID", "A1", "BETA"),
            variants.select("ID", REF="A2", ALT="A1", ALT_FREQS=(pl.col("MEAN") / 2).clip(0, 1)),
            catalog_table(variants),
        )
        outputs.table("weights.tsv", result.weights)
        outputs.table("afreq", result.frequencies.rename({"ID": "#ID"}))
        text = catalog_text(model, result.catalog, catalog)
        outputs.binary("pgs.txt.gz", [gzip.compress(text.encode(errors="replace"), mtime=0)])
        session.record["model"] = model.name
        if outputs.paths and variants.height:
            afreq, weights = (shlex.quote(str(outputs.paths[s])) for s in ("afreq", "weights.tsv"))
            context.note(
                f"SCORE is SCORE1_SUM of: plink2 --bfile NEW --read-freq {afreq} "
                f"--score {weights} 1 2 3 header cols=+scoresums"
            )
    return result
