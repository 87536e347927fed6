"""The methods text: each run in turn, from its record, and the papers that it cites."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from importlib.resources import files
from pathlib import Path
from typing import Any

from slsgwas.analyses.fit import Screening, parse_grid
from slsgwas.analyses.fit.summary import accuracy as measured
from slsgwas.analyses.network import Network
from slsgwas.analyses.wording import MEASURES, capital, counted, listed, percent
from slsgwas.data.models import BLEND
from slsgwas.genetics.ld import edge_cutoff
from slsgwas.genetics.loci import LOCUS_R
from slsgwas.report import methods_signals, removals
from slsgwas.report.fitted import Fitted
from slsgwas.report.sources import Source, Sources

PENALTIES = {
    "network": "the minimax concave penalty (MCP) plus a Laplacian penalty on a correlation "
    "network (Zhang 2010; Huang et al. 2011; Ren et al. 2017)",
    "mcp": "MCP alone (Zhang 2010)",
    "enet": "the elastic net (Zou and Hastie 2005)",
    "lasso": "the lasso (Tibshirani 1996)",
}
AGAIN = {
    "network": "the network penalty",
    "mcp": "MCP alone",
    "enet": "the elastic net",
    "lasso": "the lasso",
}
# The parameters beside λ1 that each penalty has.
SHAPES = {"network": ["lambda2", "gamma"], "mcp": ["gamma"], "enet": ["alpha"], "lasso": []}
SYMBOLS = {"lambda1": "λ1", "lambda2": "λ2", "gamma": "γ", "alpha": "α"}
Settings = Mapping[str, Any]


class Methods:
    """Every number and choice in it is read from the runs' own files."""

    def __init__(self, sources: Sources, fit: Fitted | None) -> None:
        self.paragraphs: list[str] = []
        self._said: set[str] = set()
        self._named: set[str] = set()
        described: list[Source] = []
        for source in sources:
            twin, sentences = None, []
            if source.command not in OWN_SAMPLE:
                twin = next((each for each in described if _same_data(source, each)), None)
                described.append(source)
                sentences = [] if twin else list(_sample(source))
            sentences.insert(0, _opening(source, sources.main, twin))
            if "cohort" in source.record:
                if source is sources.main:
                    self._add(sentences)
                    sentences = []
                sentences += self._new(methods_signals.describe(source))
            if fit and source is fit.source:
                self._add(sentences)
                sentences = self._new(_fit(fit))
            elif source.command in WRITERS:
                sentences += self._new(WRITERS[source.command](source))
            self._add(sentences)
        lines = files("slsgwas.report").joinpath("references.txt").read_text("utf-8").splitlines()
        cited = " ".join(self.paragraphs)
        self.references = [line.split("|")[1] for line in lines if line.split("|")[0] in cited]

    def _new(self, sentences: Iterable[str]) -> list[str]:
        """The sentences that no earlier run has said."""
        fresh = [each for each in sentences if each not in self._said]
        self._said.update(fresh)
        return fresh

    def _add(self, sentences: list[str]) -> None:
        """Add a paragraph. Only a penalty's first mention describes and cites it."""
        text = " ".join(sentences)
        for name, description in PENALTIES.items():
            if name in self._named:
                text = text.replace(description, AGAIN[name])
            elif description in text:
                self._named.add(name)
        self.paragraphs += [text] if text else []

    @property
    def text(self) -> str:
        return "\n\n".join([*self.paragraphs, "\n".join(self.references)]).strip() + "\n"


def _opening(source: Source, main: Source, twin: Source | None) -> str:
    version, seed = source.record["version"], source.record["seed"]
    if source is main:
        command = source.settings.get("of", source.command)
        return f"The analysis used slsgwas {version} ({command}, seed {seed})."
    same = (version, seed) == (main.record["version"], main.record["seed"])
    return (
        f"We also ran {source.command}{'' if same else f' (slsgwas {version}, seed {seed})'}"
        f"{f', with the data and filters of {twin.command}' if twin else ''}."
    )


def _same_data(one: Source, other: Source) -> bool:
    same_input = one.genotypes == other.genotypes and not one.differences(other)
    return same_input and list(_sample(one)) == list(_sample(other))


def _sample(source: Source) -> Iterator[str]:
    counts, reasons, noun = source.counts, removals.reasons(source), source.noun
    yield (
        f"The data held {counted(counts['samples_read'], 'sample')} and "
        f"{counted(counts['variants_read'], noun)}."
    )
    if "hwe" in reasons:
        cited = f"{removals.HWE_TEST} (Wigginton et al. 2005)"
        reasons["hwe"] = reasons["hwe"].replace(removals.HWE_TEST, cited)
    for axis, unit in [("samples", "sample"), ("variants", noun)]:
        removed = source.removed(axis)
        held = removed.pop("holdout", 0)
        if removed:
            steps = (f"{counted(count, unit)} {reasons[key]}" for key, count in removed.items())
            yield f"We removed {listed(steps)}."
        if idle := [key for key in removals.filters(source, axis) if key not in removed]:
            yield f"There was no {unit} {listed((reasons[key] for key in idle), 'or')}."
        if held:
            yield (
                f"We set {held:,} samples aside as a test set before any filter on the genotypes"
                f"{_grouping(source)}."
            )
    classes = ""
    if "cases" in counts:
        classes = f" ({counted(counts['cases'], 'case')}, {counted(counts['controls'], 'control')})"
    yield (
        f"The analysis covered {counted(counts['samples'], 'sample')}{classes} and "
        f"{counted(counts['variants'], noun)}."
    )


def _fit(fit: Fitted) -> Iterator[str]:
    source, saved, noun = fit.source, fit.saved, fit.noun
    settings, counts = source.settings, source.counts
    penalties = [model.penalty for model in fit.shown]
    names = [each.name for each in saved.covariates]
    if signals := "cohort" in source.record:
        names = ["the same covariates"] * bool(methods_signals.adjustments(source))
    elif settings["pcs"]:
        names = [
            name for name in names if name not in [f"PC{k + 1}" for k in range(settings["pcs"])]
        ]
        names.append(f"{counted(settings['pcs'], 'principal component')} of the autosomal SNPs")
    trait = f"The trait {saved.trait}" if settings["pheno"] else "The trait"
    offered = "the screened" if _screening(settings).active else "all"
    yield (
        f"{trait} was modelled by penalised {'logistic' if saved.binary else 'linear'} regression "
        f"on {offered} {noun}s jointly, "
        + (f"adjusted for {listed(names)} without penalty." if names else "with no covariates.")
    )
    coding = "Predictors were" if fit.matrix else "Genotypes were coded additively and"
    yield f"{coding} standardised, with missing values set to the mean."
    tuned = any("held_out" in fit.summary(model) for model in fit.models)
    folded = tuned and not settings["validation"]
    yield from _screened(source, "within each training fold" if folded else "")
    yield f"We fitted {listed(PENALTIES[name] for name in penalties)}."
    if "network" in penalties:
        yield _network(source, saved.n_samples)
    if tuned:
        baseline = "the covariates" if names else "the intercept"
        yield from _tuning(source, _grids(fit))
        yield from _rule(settings["rule"], noun, baseline, signals=signals)
    else:
        yield "Nothing was tuned: the last converged model on the path of λ1 was reported."
    if signals and tuned and settings["rule"] == "guarded":
        if fit.selected.height:
            yield f"Of a model's {noun}s, those that tag a signal are listed as selected."
    elif fit.selected.height:
        reach = "" if fit.matrix else f" within {settings['window_kb']:,g} kb"
        yield (
            f"Selected {noun}s{' that tag no signal' * signals} were clumped into loci around "
            f"the largest effects (r² > {LOCUS_R**2:.2g}{reach})."
        )
    for model in fit.shown:
        summary = fit.summary(model)
        values = [f"{SYMBOLS[k]} = {summary[k]:.3g}" for k in ["lambda1", *SHAPES[model.penalty]]]
        size = f" of the top {model.screen_top:,}" if len(fit.sizes) > 1 else ""
        found = f"no {noun}"
        if count := summary["n_selected"]:
            loci = counted(model.rows(fit.selected)["LOCUS"].n_unique(), "locus")
            found = f"{counted(count, noun)} in {loci} ({', '.join(values)})"
            if (chosen := model.rows(fit.selected).height) < count:
                found = f"{chosen:,} of its {counted(count, noun)} ({', '.join(values)})"
        name = {"mcp": "MCP", "enet": "elastic-net"}.get(model.penalty, model.penalty)
        accuracy = _accuracy(summary)
        yield f"The {name} model{size} selected {found}{accuracy and f', with {accuracy}'}."
    if blend := source.record["all_models"].get(BLEND):
        accuracy = _accuracy(blend)
        yield (
            f"A polygenic score blended the best penalised model with ridge regressions on all "
            f"{noun}s, in the proportions that predicted best in tuning"
            f"{accuracy and f', with {accuracy}'}."
        )
    if tested := counts.get("holdout_samples_tested"):
        alone = _accuracy(fit.summary(fit.lead), covariates=True) if names else ""
        yield f"Test accuracy was measured in {tested:,} of the samples set aside."
        if alone:
            yield f"It includes the covariates, which alone had {alone}."


def _accuracy(summary: Settings, *, covariates: bool = False) -> str:
    """That in the holdout, if there was one."""
    found = measured(summary, covariates=covariates) if "holdout" in summary else ""
    return found.replace("an ", "a test ", 1).replace("R2", "R²")


def _screening(settings: Settings) -> Screening:
    return Screening(**{each.name: settings[each.name] for each in fields(Screening)})


def _screened(source: Source, where: str) -> Iterator[str]:
    screening = _screening(source.settings)
    if screening.active:
        sizes = listed((f"{size:,}" for size in screening.sizes), "or") if screening.sizes else ""
        yield (
            f"Single-marker tests screened the {source.noun}s first (Cho et al. 2009), keeping "
            + (f"the top {sizes}" if sizes else "those")
            + (f" with p ≤ {screening.screen_p:g}" if screening.screen_p is not None else "")
            + (" and their neighbours in the network" if screening.screen_neighbours else "")
            + (f"; the screening was redone {where}." if where else ".")
        )


def _network(source: Source, n_samples: int) -> str:
    network = Network(**{each.name: source.settings[each.name] for each in fields(Network)})
    cutoff = edge_cutoff(n_samples, network.edge_p, network.min_r)
    if network.network:
        return f"The network was read from the edge list {Path(network.network).name}."
    reach = f" on one chromosome within {network.window_kb:,g} kb"
    return (
        f"The network joined {source.noun}s"
        f"{'' if network.all_pairs or source.noun != 'SNP' else reach} whose correlation had "
        f"|r| > {cutoff:.3g}, with weight sign(r)·|r|^{network.power:g}."
    )


def _grids(fit: Fitted) -> list[str]:
    grid = parse_grid(fit.source.settings["lambda_grid"])
    grids = [f"λ1 (up to {len(grid.values):,} values)"] if len(grid.values) > 1 else []
    for key in ("lambda2", "gamma", "alpha"):
        having = [name for name, keys in SHAPES.items() if key in keys]
        rows = fit.tuning.filter(fit.tuning["PENALTY"].is_in(having))
        if len(values := rows[key.upper()].unique().sort()) > 1:
            grids.append(f"{SYMBOLS[key]} ({', '.join(f'{value:.3g}' for value in values)})")
    return grids


def _tuning(source: Source, grids: list[str]) -> Iterator[str]:
    settings, counts = source.settings, source.counts
    how = f"{settings['folds']}-fold cross-validation{_grouping(source)}"
    if settings["validation"]:
        how = f"{counted(counts['validation_samples'], 'validation sample')} kept out of the fit"
    yield f"We chose {listed(grids)} by the {MEASURES[settings['measure']]} in {how}."


def _rule(rule: str, term: str, baseline: str, *, signals: bool) -> Iterator[str]:
    """Without `signals`, as for interactions and in earlier releases, the guard is Bonferroni's."""
    if rule == "1se":
        yield "We took the largest λ1 within one standard error of the best."
    if rule == "guarded":
        evidence = "there was a signal" if signals else f"some {term} passed Bonferroni's 5% level"
        yield (
            f"The best model was kept only if {evidence}, or if its held-out deviance beat that "
            f"of {baseline} alone by two standard errors."
        )


def _adjusted(source: Source) -> str:
    """The end of a sentence about a run whose record does not list its covariates."""
    settings = source.settings
    names = ["sex"] if settings["sex"] else []
    if given := settings["covar_name"]:
        names += given.split(",") if isinstance(given, str) else given
    elif settings["covar"]:
        names.append("every column of the covariate table")
    if count := settings["pcs"] or source.counts.get("ancestry_components"):
        names.append(counted(count, "principal component"))
    return f", adjusted for {listed(names)}" if names else ""


def _grouping(source: Source) -> str:
    counts, column = source.counts, source.settings["fold_groups"]
    if counts.get("fold_groups", counts["samples"]) >= counts["samples"]:
        return ""
    groups = "families" if column.lower() in ("auto", "fid") else f"groups of {column}"
    return f", with {groups} kept together"


def _stability(source: Source) -> Iterator[str]:
    found, noun = source.record["stability"], source.noun
    shape = ", ".join(f"{SYMBOLS[key]} = {found[key]:.3g}" for key in SHAPES[found["penalty"]])
    yield (
        "Stability selection (Meinshausen and Bühlmann 2010) drew "
        f"{counted(found['halves'] // 2, 'complementary pair')} of half-samples (Shah and Samworth "
        f"2013){_grouping(source)}. {capital(noun)}s were clumped into "
        f"{counted(found['L'], 'locus')} without regard to the trait, and each half kept up to "
        f"{found['q']:,}, the first to enter the path of "
        f"{PENALTIES[found['penalty']]}"
        f"{f', at {shape}' if shape else ''}{_adjusted(source)}."
    )
    if found["penalty"] == "network":
        yield _network(source, source.counts["samples"])
    yield from _screened(source, "within each half")
    yield (
        f"Loci kept in at least {percent(found['pi'])} of the halves were called stable, which "
        "under the method's assumptions bounds the expected number of false ones by "
        f"{found['expected_false']:.2g}. "
        f"That gave {counted(found['stable_loci'], 'locus')}."
    )


def _screen(source: Source) -> Iterator[str]:
    counts = source.counts
    tested = counted(counts["tests"], source.noun)
    if source.single_tests.startswith("score"):  # described with the signals
        yield f"Of {tested} tested one at a time, {counts['hits']:,} passed Bonferroni's 5% level."
    else:
        also = "also " * ("cohort" in source.record)
        yield (
            f"We {also}tested {tested} one at a time by {source.single_tests} in "
            f"{'logistic' if 'cases' in counts else 'linear'} regression{_adjusted(source)}; "
            f"{counts['hits']:,} passed Bonferroni's 5% level."
        )
    if counts["firth"]:
        yield f"Firth's correction (Firth 1993) was used for {counted(counts['firth'], 'test')}."
    if (inflation := source.record["genomic_inflation"]) is not None:
        yield f"Genomic inflation was {inflation:.3f}."


def _interact(source: Source) -> Iterator[str]:
    found, counts = source.record["interactions"], source.counts
    if not found["n_terms"]:
        yield f"No interaction was fitted, since {found['why_empty']}."
        return
    modifier = source.settings["covariate"]
    prior = " apart from a weak prior that kept them finite" if found["prior"] else ""
    yield (
        f"Interactions of {counted(counts['model_snps'], f'selected {source.noun}')} with "
        f"{modifier} were fitted in {counted(counts['samples'], 'sample')} under the elastic net "
        f"(Zou and Hastie 2005), following Cho et al. 2009{_adjusted(source)}. Main effects were "
        f"not penalised{prior}."
    )
    if "held_out" in found:
        yield from _tuning(source, ["the penalty"])
        yield from _rule(source.settings["rule"], "interaction", "the main effects", signals=False)
    terms = counted(found["n_terms"], "interaction term")
    yield f"Of {terms}, we kept {found['n_selected'] or 'none'}."


def _pca(source: Source) -> Iterator[str]:
    settings = source.settings
    pruning = f", pruned to r² ≤ {settings['prune_r2']:g} within {settings['prune_kb']:,g} kb"
    yield (
        f"Principal components of {counted(source.counts['samples'], 'sample')} were computed from "
        f"{counted(source.counts['pca_variants'], 'autosomal SNP')}"
        f"{pruning if settings['prune_r2'] < 1 else ''}."
    )


def _pathways(source: Source) -> Iterator[str]:
    counts = source.counts
    yield (
        f"We fitted {counted(counts['sets_fitted'], 'gene set')} separately; "
        f"{counts['sets_significant']:,} passed Holm's correction at the 5% level."
    )


def _design(design: Settings) -> str:
    pattern = "autoregressive" if design["design"] == "ar" else "equal"
    noun = "SNP" if design["predictors"] == "snp" else "continuous predictor"
    return (
        f"a design of {counted(design['samples'], 'sample')} and {counted(design['snps'], noun)} "
        f"in clusters of {design['cluster_size']:,} with {pattern} correlation "
        f"(ρ = {design['rho']:g})"
    )


def _study(source: Source) -> Iterator[str]:
    settings, table = source.settings, source.table("study.tsv", "PENALTY")
    data = counted(settings["replicates"], "data set")
    if designs := settings.get("designs"):
        each = f"each of {len(designs):,} designs" if designs[1:] else _design(designs[0])
        yield f"We simulated {data} under {each}, after Ren et al. 2017."
    else:
        yield (
            f"We simulated {counted(settings['replicates'], settings['trait'] + ' trait')} on the "
            f"genotypes, with {counted(settings['causal'], 'causal SNP')} and a heritability of "
            f"{settings['heritability']:g}."
        )
    penalties = table["PENALTY"].unique(maintain_order=True)
    yield f"Each was fitted with {listed(PENALTIES[name] for name in penalties)}."
    if table["DEVIANCE_MEAN"].count():
        how = f"{settings['folds']}-fold cross-validation"
        how = "a separate validation sample" if settings["validation"] else how
        yield f"Models were tuned by the {MEASURES[settings['measure']]} in {how}."
        signals = source.record["version"] != "0.1.0"
        yield from _rule(settings["rule"], "predictor", "the intercept", signals=signals)
    yield f"True and false positives were counted in {table['UNIT'][0]}."


def _traits(source: Source) -> Iterator[str]:
    done = source.table("traits.tsv", "STATUS").filter(STATUS="ok").height
    yield (
        f"Each of {counted(done, 'trait')} was analysed on its own, in the samples that had it. "
        f"Signals were reported at a false discovery rate of {percent(source.settings['fdr'])} "
        "within each trait (Benjamini and Hochberg 1995), with no correction for the number of "
        "traits."
    )


def _predict(source: Source) -> Iterator[str]:
    counts, tested = source.counts, source.table("accuracy.tsv", "N")["N"][0]
    yield (
        f"The {source.record['model']} model was tested in {counted(tested, 'sample')}, whose data "
        f"had {counts['model_variants_used']:,} of its "
        f"{counted(counts['model_variants'], source.noun)}."
    )


WRITERS = {
    "traits": _traits,
    "predict": _predict,
    "stability": _stability,
    "screen": _screen,
    "interact": _interact,
    "pathways": _pathways,
    "pca": _pca,
    "study": _study,
}
OWN_SAMPLE = ("study", "interact", "traits", "predict")  # their paragraphs say what they ran on
