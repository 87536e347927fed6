"""Gene sets from a GMT file or a plain list, and the gene map that a run's flags describe."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genes import PSEUDOAUTOSOMAL, GeneMap
from slsgwas.errors import InputError
from slsgwas.io.gene_ranges import FORMATS, read_gene_ranges
from slsgwas.io.inputs import Inputs
from slsgwas.io.text import read_text, split
from slsgwas.runtime.context import Context

NAMES_SHOWN = 20


def load_genes(
    inputs: Inputs, variants: pl.DataFrame, species: Chromosomes, context: Context
) -> GeneMap | None:
    """The map of --genes with the sets of --gene-set. Without --genes, columns are genes."""
    if inputs.genes is not None:
        genes = _placed(Path(inputs.genes), inputs, variants, species, context)
    elif inputs.gene_set is not None:
        genes = GeneMap.of_columns(variants["ID"])
    else:
        return None
    if inputs.gene_set is None:
        return genes
    path = Path(inputs.gene_set)
    sets = _picked(read_gene_sets(path, genes, context.memory), inputs.gene_set_name or [], path)
    names = list(dict.fromkeys(name for each in sets.values() for name in each))
    unmatched = pl.Series(names).filter(~genes.known(names)).to_list()
    source = inputs.genes or "the matrix's columns"
    if len(unmatched) == len(names):
        raise InputError(
            f"No gene of {path} is in {source}.\nThe set has {', '.join(names[:3])}; the map has "
            f"{', '.join(genes.ranges['GENE'].head(3))}. Names must match in kind and letter case."
        )
    if respelt := genes.spellings(unmatched):  # MSigDB's C20ORF27 is C20orf27
        context.note(f"{path}: genes matched in another letter case: {len(respelt):,}.")
        sets = {key: list(dict.fromkeys(respelt.get(n, n) for n in sets[key])) for key in sets}
        names = list(dict.fromkeys(respelt.get(name, name) for name in names))
        unmatched = [name for name in unmatched if name not in respelt]
    context.counts.update(gene_sets=len(sets), set_genes=len(names), unmatched_genes=len(unmatched))
    context.note(f"{path}: {len(names):,} genes in {len(sets):,} set{'s' * (len(sets) > 1)}.")
    if unmatched:
        more = ", ... (the log has them all)" if len(unmatched) > NAMES_SHOWN else "."
        start = f"Genes not in {source}: {len(unmatched):,}: "
        context.observer.note(start + ", ".join(unmatched[:NAMES_SHOWN]) + more)
        context.log.append(start + ", ".join(unmatched) + ".")
    return replace(genes, sets=sets)


def read_gene_sets(path: Path, genes: GeneMap, memory: int | None = None) -> dict[str, list[str]]:
    """The sets of a GMT file by name, or a plain list as one set named after its file."""
    text = re.sub(r"(?m)^#.*", "", read_text(path, memory))
    lines = {line: [cell or "" for cell in row] for line, row in split(text, "\t").rows()}
    name = Path(path.name.removesuffix(".gz"))
    if name.suffix.lower() == ".gmt" or _looks_like_gmt(list(lines.values()), genes):
        sets = _gmt(lines, path)
    else:
        cells = [cell for row in lines.values() for cell in row]
        words = [
            word.strip('"')
            for cell, whole in zip(cells, genes.known(cells), strict=True)
            for word in ([cell] if whole else re.split(r"[\s,;]+", cell))
        ]
        sets = {name.stem: list(dict.fromkeys(filter(None, words)))}
    if not any(sets.values()):
        raise InputError(f"{path} lists no genes.")
    return sets


def _looks_like_gmt(rows: list[list[str]], genes: GeneMap) -> bool:
    """Whether genes follow a name and a description. Enrichr's GMT files end in .txt."""
    if not any(len(row) > 2 for row in rows):
        return False
    first, second, rest = (
        genes.known([cell for row in rows[:100] for cell in row[part]]).sum()
        for part in (slice(0, 1), slice(1, 2), slice(2, None))
    )
    return second == 0 and rest > first


def _gmt(lines: dict[int, list[str]], path: Path) -> dict[str, list[str]]:
    sets, seen = {}, dict[str, int]()
    for number, (name, *cells) in lines.items():
        if not name or not cells:
            raise InputError(
                f"{path}, line {number}: a GMT line holds a name, a description and genes, "
                "separated by tabs."
            )
        if seen.setdefault(name, number) != number:
            raise InputError(
                f"{path}, lines {seen[name]} and {number}: two sets are named {name}. "
                "Rename or drop one."
            )
        sets[name] = list(dict.fromkeys(filter(None, cells[1:])))
    return sets


def _picked(
    sets: dict[str, list[str]], given: str | Sequence[str], path: Path
) -> dict[str, list[str]]:
    """The named sets, or all. A value is one set's name or else a comma list."""
    values = [given] if isinstance(given, str) else given
    names = [n.strip() for v in values for n in ([v] if v in sets else v.split(","))]
    for name in names:
        if name not in sets:
            near = [other for other in sets if name.lower() in other.lower()][:3]
            near = near or difflib.get_close_matches(name, sets) or list(sets)[:3]
            raise InputError(f"{path} has no set named {name!r}.\nIt has {', '.join(near)}.")
        if not sets[name]:
            raise InputError(f"The set {name} of {path} lists no genes.")
    return {name: sets[name] for name in names} or sets


def _placed(
    path: Path, inputs: Inputs, variants: pl.DataFrame, species: Chromosomes, context: Context
) -> GeneMap:
    ranges, form = read_gene_ranges(path, species, inputs.genes_format, context.memory)
    context.counts["genes"] = count = ranges["GENE"].n_unique()
    context.note(f"Read {count:,} genes from {path} as {FORMATS[form]}.")
    theirs, ours = (table["CHROM"].unique(maintain_order=True) for table in (ranges, variants))
    if not {*theirs} & {*ours, *(["X"] if ours.is_in(PSEUDOAUTOSOMAL).any() else [])}:
        raise InputError(
            f"No gene in {path} lies on a chromosome of the genotypes.\nIt has "
            f"{', '.join(theirs.head(3))}; the genotypes have {', '.join(ours.head(3))}."
        )
    if not (variants["POS"] > 0).any():
        raise InputError("--genes needs positions, and no variant has one above 0.")
    flank = round(inputs.gene_flank_kb * 1000)
    # Position 0 means unknown, and no flank reaches it.
    start = (pl.col("START") - flank).clip(1)
    return GeneMap(ranges.with_columns(start, pl.col("END") + flank).filter(pl.col("END") > 0))
