"""The closing lines of a fit's log, and the sentences on prediction that its report shares."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from slsgwas.analyses.result import aligned
from slsgwas.analyses.screen.summary import Record, answer_lines, noun_of, record_so_far
from slsgwas.analyses.wording import counted
from slsgwas.data.models import BLEND
from slsgwas.runtime.context import Context
lazy from slsgwas.analyses.fit.models import FittedModel
lazy from slsgwas.io.model_file import FEWEST_PER_LEVEL, SavedModel

MEASURE_NAMES = {"auc": "AUC", "r2": "R2"}


def closing_lines(
    models: Sequence[FittedModel],
    selected: Sequence[pl.DataFrame],
    signals: pl.DataFrame,
    context: Context,
) -> Iterator[str]:
    """The models side by side, and then the answer. The context's record must have the models."""
    record = record_so_far(context)
    yield from _side_by_side(models, selected, record["all_models"])
    if tested := record["counts"].get("holdout_samples_tested"):
        yield from _holdout_lines(record["all_models"], tested)
    largest = [each.id for each in models if each.id.screen_top == models[-1].id.screen_top]
    first = next((each for each in largest if each.penalty == "network"), largest[0])
    yield from answer_lines(record, signals, Prediction=prediction(record, first.name))


def prediction(record: Record, name: str) -> str:
    """Sentences on how well the model of this name predicts, and the blend if the fit has one."""
    settings, summaries, noun = record["settings"], record["all_models"], noun_of(record)
    models = {f"The {name} model": summaries[name]}
    models |= {"The blend": summaries[BLEND]} if BLEND in summaries else {}
    sentences = []
    for title, summary in models.items():
        size = counted(summary["n_selected"], noun)
        if not summary["n_selected"]:
            sentences.append(f"{title} is empty: no {noun} was shown to improve prediction.")
        elif measure := accuracy(summary):
            sentences.append(f"{title}, of {size}, has {measure}.")
        else:
            sentences.append(f"{title} has {size}. Nothing was held out to measure its accuracy.")
    measured = [each for each in models.values() if each["n_selected"] and accuracy(each)]
    if not measured:
        return " ".join(sentences)
    cohort = record.get("cohort", {"covariates": settings["covar"], "components": settings["pcs"]})
    adjusted = cohort["covariates"] or cohort["components"] or settings["sex"]
    if adjusted and (alone := accuracy(measured[0], covariates=True)):
        sentences.append(f"Covariates alone have {alone}.")
    if tested := record["counts"].get("holdout_samples_tested"):
        return " ".join([*sentences, f"That is in {tested:,} samples that the fit never saw."])
    where = "the validation samples" if settings["validation"] else "cross-validation"
    caveat = f"That is in {where}, which also tuned the model; --holdout gives an unbiased figure."
    return " ".join([*sentences, caveat])


def accuracy(summary: Record, *, covariates: bool = False) -> str:
    """The accuracy of a model's entry in run.json, or of its covariates alone; empty if unknown.

    It is that of the holdout if there was one, and else that seen in tuning.
    """
    for key, name in MEASURE_NAMES.items():
        found = summary.get("holdout", {}).get(key + "_covariates" * covariates)
        if found and found["estimate"] is not None:
            return f"an {name} of {_interval(found, '95% CI ')}"
    if "holdout" in summary or "held_out" not in summary:
        return ""
    own, alone = summary["held_out"], summary["held_out_covariates_alone"]
    if "auc" in own:
        return f"an AUC of {(alone if covariates else own)['auc']:.3f}"
    if covariates or not alone["mse"]:
        return ""
    return f"an R2 of {1 - own['mse'] / alone['mse']:.3f} beyond any covariates"


def _interval(found: Mapping[str, float | None], label: str = "") -> str:
    if found["estimate"] is None:
        return "NA"
    limits = "" if found["low"] is None else f" ({label}{{low:.3f}} to {{high:.3f}})"
    return ("{estimate:.3f}" + limits).format(**found)


def _side_by_side(
    models: Sequence[FittedModel], selected: Sequence[pl.DataFrame], summaries: Record
) -> Iterator[str]:
    """A table of the models, and what needs saying about each."""
    rows = [
        _row(model.id.name, summaries[model.id.name], table)
        for model, table in zip(models, selected, strict=True)
    ]
    rows += [_row(BLEND, summaries[BLEND], None)] if BLEND in summaries else []
    if null := models[0].tuned.null_score:
        rows.append({"model": "covariates alone", **_measures(null.means)})
    yield ""
    yield from aligned(rows, spare="with")
    if null:
        yield "Deviance, its gain over covariates alone, and accuracy are those seen in tuning."
    for model in models:
        name, tuned = model.id.name, model.tuned
        if tuned.why_empty:
            yield f"{name} reports no SNPs: {tuned.why_empty}."
        if tuned.chosen.fit.saturated:
            yield f"{name} is saturated: it fits almost exactly, so its effects run large."
        if failed := sum(not point.converged for point in tuned.points):
            yield f"{name}: {failed} of its paths ended at a point that did not converge."


def _row(name: str, summary: Record, selected: pl.DataFrame | None) -> dict[str, str]:
    row = {"model": name, "effects": f"{summary['n_selected']:,}"}
    if selected is not None:
        shape = {"network": "lambda2", "enet": "alpha"}.get(name.partition("_")[0])
        row |= {
            "SNPs": f"{selected.height:,}",
            "loci": f"{selected['LOCUS'].n_unique():,}",
            "lambda1": f"{summary['lambda1']:.3g}",
            "with": f"{shape} {summary[shape]:g}" if shape else "",
        }
    if "held_out" in summary:
        row |= _measures(summary["held_out"])
        row["gain (SE)"] = "{deviance_gain:.4f} ({deviance_gain_se:.4f})".format(**summary)
    return row


def _measures(means: Mapping[str, float]) -> dict[str, str]:
    accuracy = {"AUC": f"{means['auc']:.3f}"} if "auc" in means else {"MSE": f"{means['mse']:.4g}"}
    return {**accuracy, "deviance": f"{means['deviance']:.4f}"}


def _holdout_lines(summaries: Record, count: int) -> Iterator[str]:
    """Each model's accuracy in the samples of --holdout."""
    first = next(iter(summaries.values()))["holdout"]
    key = "auc" if "auc" in first else "r2"
    shown = {key.upper(): key, "gain": f"{key}_gain", "calibration slope": "calibration_slope"}
    rows = [
        {"model": name, **{title: _interval(own["holdout"][k]) for title, k in shown.items()}}
        for name, own in summaries.items()
    ]
    rows.append({"model": "covariates alone", key.upper(): _interval(first[f"{key}_covariates"])})
    yield ""
    yield f"In {count:,} holdout samples, which QC and tuning never saw (95% intervals):"
    yield from aligned(rows)


def withheld_levels(model: SavedModel, covariates: pl.DataFrame) -> Iterator[str]:
    """A line for each text covariate that has levels too rare for the model file."""
    for each in model.covariates:
        if each.levels is not None and (
            rare := covariates[each.name].n_unique() - len(each.levels)
        ):
            yield (
                f"Levels of {each.name} with fewer than {FEWEST_PER_LEVEL} training samples: "
                f"{rare:,}. The fit adjusts for them, but the model file leaves them out, so "
                "that it says nothing about one person."
            )


def shared_table(selected: Sequence[pl.DataFrame], names: Sequence[str]) -> pl.DataFrame:
    """Which model selected which SNP: a column of 1 or 0 per model, most shared SNPs first."""
    marks = [pl.col("ID").is_in(each["ID"].implode()).cast(pl.Int8) for each in selected]
    snps = pl.concat(selected).unique("ID", keep="first", maintain_order=True)
    return snps.select(
        *["ID", "CHROM", "POS", "A1", "A2", "GENE"],
        N_MODELS=pl.sum_horizontal(marks).cast(pl.Int64),
        **{name.upper(): mark for name, mark in zip(names, marks, strict=True)},
    ).sort("N_MODELS", descending=True, maintain_order=True)
