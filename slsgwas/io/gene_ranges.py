"""Gene ranges from a PLINK range list, BED, GTF or GFF3."""

import io
import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genes import stable_id
from slsgwas.errors import InputError
from slsgwas.io.layout import Layout, canonical, find_layout
from slsgwas.io.numbers import Column
from slsgwas.io.text import ALWAYS_READ, PIECE_BYTES, numbered_lines, opened, refuse_rows, text_of

FORMATS = {
    "range": "a PLINK range list (1-based, both ends included)",
    "bed": "BED (0-based, the end left out)",
    "gtf": "GTF or GFF3 (1-based, both ends included)",
}
LARGEST_POSITION = 2**40
# One feature: sequence, source, type, start, end, score, strand, phase and attributes.
FEATURE = re.compile(rb"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[.012]\t", re.MULTILINE)
FEATURE_CELLS = {"CHROM": 0, "START": 3, "END": 4, "ATTRIBUTES": 8}
# Names that put a table's chromosome, start, end and name in order, such as BioMart's.
HEADINGS = [
    ["CHR", "CHROM", "CHROMOSOME", "CHROMOSOME_NAME", "CHROMOSOME/SCAFFOLD NAME"],
    ["START", "START_POSITION", "GENE START (BP)"],
    ["END", "STOP", "END_POSITION", "GENE END (BP)"],
    ["GENE", "SYMBOL", "GENE_NAME", "GENE NAME", "HGNC_SYMBOL", "NAME"],
]
COLUMNS = ["GENE", "ALIAS", "CHROM", "START", "END", "LINE"]


def read_gene_ranges(
    path: Path, species: Chromosomes, given_format: str | None = None, memory: int | None = None
) -> tuple[pl.DataFrame, str]:
    """The ranges as `GeneMap` holds them, without a flank, and the format that was read."""
    suffix = Path(re.sub(r"\.(b?gz|zst)$", "", path.name.lower())).suffix
    named = {".bed": "bed", ".gtf": "gtf", ".gff": "gtf", ".gff3": "gtf"}.get(suffix)
    with opened(path) as file:
        form = given_format or ("gtf" if FEATURE.search(file.peek()) else named)
        if form == "gtf":  # a full annotation is over a gigabyte, so it is streamed
            ranges = _features(io.TextIOWrapper(file, "utf-8-sig", "replace"), path)
        else:
            known = [name for names in HEADINGS for name in names]
            ranges, form = _table(find_layout(text_of(file, path, memory), known, path), form)
    if not ranges.height:
        raise InputError(f"{path} holds no genes when read as {FORMATS[form]}.")
    refuse_rows(ranges, pl.col("START") > pl.col("END"), "the range ends before it starts", path)
    refuse_rows(ranges, pl.col("GENE").is_null(), "the gene has no name", path)
    if form == "bed":
        ranges = ranges.with_columns(pl.col("START") + 1).filter(pl.col("START") <= pl.col("END"))
    codes = ranges["CHROM"].unique()  # pandas may write 1 as 1.0
    names = {code: species.name(re.sub(r"^(\d+)\.0$", r"\1", code)) for code in codes}
    ranges = ranges.with_columns(pl.col("CHROM").replace(names)).drop("LINE")
    return ranges.unique(maintain_order=True), form


def _table(layout: Layout, form: str | None) -> tuple[pl.DataFrame, str]:
    """A range list or BED: chromosome, start, end and name."""
    path, header = layout.path, list(map(canonical, layout.cells))
    order = [next((header.index(x) for x in names if x in header), -1) for names in HEADINGS]
    places = dict(zip("01235", [0, 1, 2, 3, 5], strict=True))
    if min(order) >= 0 and order != [0, 1, 2, 3] and layout.width <= len(header):
        places = dict(zip("01235", [*order, len(header) + 1], strict=True))
    rows = layout.columns(places, 1)
    comment = pl.col("0").str.contains(r"^(#|(track|browser)\b)").fill_null(False)
    numeric = pl.any_horizontal(pl.col("1", "2").str.contains(r"^\d").fill_null(False))
    rows = rows.filter(~comment).filter(numeric.cum_sum() > 0)  # below any title and header
    ranges = _positioned(
        rows.select("LINE", CHROM="0", START="1", END="2", GENE="3", ALIAS=pl.lit(None, pl.String)),
        path,
    )
    if form is None:
        preamble = layout.text.split("\n", rows["LINE"][0] - 1)[:-1] if rows.height else []
        marked = any(re.search(r"^(track|browser)\b|\b(chrom|tx)Start\b", x) for x in preamble)
        stranded = rows.height and rows["5"].is_in(["+", "-", "."]).all(ignore_nulls=False)
        form = "bed" if marked or stranded else "range"
        if form == "range":
            way_out = "Say which it is with --genes-format bed or --genes-format range"
            zero = f"a start of 0 suggests BED, but the name does not end in .bed.\n{way_out}"
            refuse_rows(ranges, pl.col("START") == 0, zero, path)
            wide = (
                "too many columns for a range list, and no strand in the sixth as in BED.\n"
                f"The first four must be chromosome, start, end and name. {way_out}"
            )
            refuse_rows(rows, pl.col("5").is_not_null(), wide, path)
    return ranges, form


def _features(file: io.TextIOBase, path: Path) -> pl.DataFrame:
    """The gene rows of a GTF or GFF3 or, where it has none, the span of each transcript."""
    genes, spans, numbers, first, text = [], [], dict[str, str](), 1, pl.col("text").str
    while (piece := file.read(PIECE_BYTES) + file.readline(ALWAYS_READ)) or first == 1:
        lines = numbered_lines(piece, first, "text")
        # RefSeq names a chromosome by its accession, and gives its number in a row of its own.
        regions = lines.filter(text.contains("genome=chromosome", literal=True)).select(
            text.extract(r"^([^\t]+)\t[^\t]*\tregion\t"),
            number=text.extract(r"[\t;]chromosome=([^;]+)"),
        )
        numbers |= dict(regions.drop_nulls().rows())
        # Ensembl also has ncRNA_gene and pseudogene.
        if (found := lines.filter(text.contains(r"^[^#\t][^\t]*\t[^\t]*\t\w*gene\t"))).height:
            genes.append(found.with_columns(pl.col("text") + ""))  # a copy lets the piece go
        elif not genes:
            parts = lines.filter(text.contains("^[^#].*gene_id"))
            parts = _parsed(parts, path, ["gene_name", "gene", "gene_id"])
            spans.append(_spanned(parts.with_columns(PART=_attribute("transcript_id"))))
        first += max(lines.height - 1, 1)
    if genes:
        ranges = _parsed(pl.concat(genes), path, ["gene_name", "Name", "gene", "gene_id", "ID"])
    else:
        ranges = _spanned(pl.concat(spans))
    ranges = ranges.with_columns(pl.col("CHROM").replace(numbers))
    coded = ranges["GENE"].filter(ranges["GENE"].str.contains("%")).unique()
    if decoded := {name: unquote(name) for name in coded if unquote(name).isprintable()}:
        ranges = ranges.with_columns(pl.col("GENE").replace(decoded))
    return ranges.select(COLUMNS)


def _attribute(key: str) -> pl.Expr:
    """The value of `key "value";` or of `key=value;`, or null."""
    found = pl.col("ATTRIBUTES").str.extract_groups(
        rf'(?:^|;) *{key}(?: +"([^"]*)"|(?:=| +)([^;]*))'
    )
    return pl.coalesce(found.struct[0], found.struct[1]).str.strip_chars().replace("", None)


def _parsed(lines: pl.DataFrame, path: Path, name_keys: list[str]) -> pl.DataFrame:
    cells = pl.col("text").str.split_exact("\t", 8).struct
    rows = lines.select("LINE", **{name: cells[i] for name, i in FEATURE_CELLS.items()})
    refuse_rows(rows, pl.col("ATTRIBUTES").is_null(), "a feature needs nine cells, with tabs", path)
    return _positioned(rows, path).with_columns(
        GENE=pl.coalesce(map(_attribute, name_keys)),
        ALIAS=stable_id(pl.coalesce(_attribute("gene_id"), _attribute("ID"))),
    )


def _spanned(parts: pl.DataFrame) -> pl.DataFrame:
    by_transcript = parts.group_by("GENE", "ALIAS", "CHROM", "PART", maintain_order=True)
    return by_transcript.agg(pl.min("START", "LINE"), pl.max("END"))


def _positioned(rows: pl.DataFrame, path: Path) -> pl.DataFrame:
    """With START and END as integers. R writes some as 1e+05."""
    for name in ("START", "END"):
        cells = rows[name].fill_null("").alias(f"the {name.lower()}")
        value = cells.cast(pl.Float64, strict=False)
        whole = cells.str.contains(r"^\d+(\.0|(\.\d+)?[eE]\+?\d+)?$") & (value % 1 == 0)
        Column(cells, rows["LINE"].to_numpy(), path).refuse(
            ~(whole & (value < LARGEST_POSITION)).fill_null(False),
            "not a position. --genes takes GTF, GFF3, or lines of chromosome, start, end and name",
        )
        rows = rows.with_columns(value.cast(pl.Int64).alias(name))
    refuse_rows(rows, pl.col("CHROM").is_null(), "the range has no chromosome", path)
    return rows
