"""A short --help with the flags that most studies need, and --help-all with every flag."""

lazy import copy

import click

# Under these headings, which several commands share, --help shows only the flags named.
USUAL = {
    "Genotypes": "bfile pfile bgen vcf",
    "Trait and covariates": "pheno pheno_name covar covar_name",
    "Evidence": "fdr",
    "Subsets": "keep remove extract chr",
    "Genes": "genes",
    "Quality control": "mind geno hwe maf",
    "Network": "",
    "Model and tuning": "penalty holdout polygenic",
    "Screening": "",
    "Running": "out threads dry_run",
    "Cluster": "",
}
# What a command needs beyond those, and what it seldom does.
ALSO = {
    "network": "window_kb all_pairs min_r",
    "pathways": "gene_set gene_flank_kb",
    "qc": "test_missing",
}
SELDOM = {
    "interact": "fdr",
    "network": "fdr",
    "pathways": "fdr",
    "pca": "fdr",
    "predict": "fdr geno hwe maf",
    "qc": "fdr covar covar_name genes female_max_f male_min_f outlier_rounds",
    "stability": "fdr lambda2 alpha gamma",
    "simulate": "pfile bgen vcf keep remove extract chr mind geno hwe maf",
    "study": "pfile bgen vcf keep remove extract chr mind geno hwe maf",
}


class _Brief(click.Context):
    """A context whose help is that of its command's usual flags."""

    def get_help(self) -> str:
        brief = copy.copy(self.command)
        brief.params = [each for each in brief.params if _is_usual(each, str(brief.name))]
        return brief.get_help(self)


def _is_usual(parameter: click.Parameter, command: str) -> bool:
    names = USUAL.get(getattr(parameter, "heading", ""))
    if parameter.name in SELDOM.get(command, "").split():
        return False
    return names is None or parameter.name in f"{names} {ALSO.get(command, '')}".split()


def _show_all(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        click.echo(context.command.get_help(context))
        context.exit()


def with_two_helps[C: click.Command](command: C) -> C:
    """The command, changed so that --help is short and --help-all has every flag."""
    command.context_class = _Brief
    command.params.append(
        click.Option(
            ["--help-all"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_all,
            help=f"Show all {len(command.params)} flags.",
        )
    )
    return command
