"""Gene ranges in each format, gene sets, and the variants that they pick."""

import gzip

import numpy as np
import polars as pl
import pytest
from support import random_genotypes, run_plink, shared, write_fileset, write_rows

from slsgwas.analyses.cohort.load import load
from slsgwas.data.chromosomes import Chromosomes
from slsgwas.data.genes import GeneMap
from slsgwas.errors import InputError, UsageError
from slsgwas.io import gene_ranges, layout
from slsgwas.io.gene_ranges import read_gene_ranges
from slsgwas.io.inputs import Inputs

GENES = [("A", "1", 100, 200), ("B", "1", 200, 300), ("A", "1", 900, 900), ("C", "X", 5, 100000)]
CHROM = [1] * 9 + [2, 23, 25]
POS = [0, 99, 100, 200, 201, 300, 301, 899, 900, 150, 100000, 50]
NAMES = [None, None, "A", "A,B", "B", "B", None, None, "A", None, "C", "C"]


def lines(template, header=""):
    return header + "".join(
        template.format(g=g, c=c, s=s, z=s - 1, e=e, i=i) + "\n"
        for i, (g, c, s, e) in enumerate(GENES)
    )


GTF = lines(
    'chr{c}\tH\tgene\t{s}\t{e}\t.\t+\t.\tgene_id "ENSG0{i}.7"; havana_gene "Z"; gene_name "{g}";\n'
    'chr{c}\tH\texon\t1\t{e}\t.\t+\t.\tgene_id "ENSG0{i}.7"; gene_name "{g}";',
    "##description: a gene\tannotation\n",
)
FILES = {
    "glist": lines("{c} {s} {e} {g}"),
    "labelled.txt": lines("chr{c}\t{s}\t{e}\t{g}\tgroup").replace("100000", "1e+05"),
    "sheet.csv": lines('"{c}",{s},{e},"{g}"', "\ufeffchr,start,end,gene\n").replace("\n", "\r\n"),
    "pandas.csv": lines("{c},{s}.0,{e}.0,{g}").replace("1,", "1.0,"),
    "biomart.txt": lines(
        "E{i}\t{g}\t{s}\t{e}\t{c}",
        "Gene stable ID\tGene name\tGene start (bp)\tGene end (bp)\tChromosome/scaffold name\n",
    ),
    "four.bed": lines("chr{c}\t{z}\t{e}\t{g}"),
    "four.BED.gz": lines("{c} {z} {e} {g}"),
    "track.txt": lines("chr{c}\t{z}\t{e}\t{g}", "track name=genes\n"),
    "ucsc.txt": lines("chr{c}\t{z}\t{e}\t{g}", "#chrom\ttxStart\ttxEnd\tname\n"),
    "six.txt": lines("chr{c}\t{z}\t{e}\t{g}\t0\t-"),
    "gencode.gtf.gz": GTF,
    "unnamed": GTF,
    "exons.gtf": lines(
        '{c}\tU\texon\t{s}\t{s}\t.\t+\t.\tgene_id "{g}"; transcript_id "t{i}";\n'
        '{c}\tU\texon\t{e}\t{e}\t.\t+\t.\tgene_id "{g}"; transcript_id "t{i}";'
    ),
    "ensembl.gff3": lines(
        "{c}\tE\tncRNA_gene\t{s}\t{e}\t.\t-\t.\tID=gene:E{i};Name={g}\n"
        "{c}\tE\tmRNA\t1\t{e}\t.\t-\t.\tID=transcript:T{i};Name={g}-201\n###"
    )
    + "##FASTA\n>1\nACGT\n",
    "refseq.gff": lines(
        "NC_{c}.1\tR\tregion\t1\t999999\t.\t+\t.\tID=r;chromosome={c};genome=chromosome\n"
        "NC_{c}.1\tR\tgene\t{s}\t{e}\t.\t+\t.\tID=gene-{g};Name={g};gene={g}"
    ),
}


def save(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.fixture
def loaded(tmp_path, context):
    bfile = write_fileset(tmp_path / "in", random_genotypes(8, len(POS)), chrom=CHROM, pos=POS)

    def read(genes="glist", gene_set=None, **flags):
        files = {"genes": save(tmp_path / genes, FILES[genes])}
        if gene_set:
            files["gene_set"] = save(tmp_path / gene_set[0], gene_set[1])
        return load(Inputs(bfile=bfile, **files, **flags), context)

    return read


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("piece", [2**22, 60])
def test_every_format_has_its_own_coordinate_base(loaded, name, piece, monkeypatch):
    for module in (gene_ranges, layout):
        monkeypatch.setattr(module, "PIECE_BYTES", piece)
    assert loaded(name).gene_names().to_list() == NAMES


def test_the_format_flag_wins(loaded):
    assert loaded("four.bed", genes_format="range").gene_names()[1] == "A"
    assert loaded("glist", genes_format="bed").gene_names()[2] is None


def test_a_flank_widens_genes_but_never_reaches_an_unplaced_variant(loaded):
    assert loaded(gene_flank_kb=0.001).gene_names().to_list()[:8] == [
        *[None, "A", "A", "A,B", "A,B", "B", "B", "A"]
    ]
    assert loaded(gene_flank_kb=5).gene_names()[0] is None


def test_commas_and_escapes_stay_inside_a_name(tmp_path):
    path = save(tmp_path / "g.gff3", "1\tE\tgene\t1\t9\t.\t+\t.\tID=x;Name=PIP1%3B1%2Cb\n")
    ranges, _ = read_gene_ranges(path, Chromosomes())
    assert ranges["GENE"].to_list() == ["PIP1;1,b"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "1 5 9 A\n1 0 9 B\n", "line 2: a start of 0 suggests BED"),
        ("g.txt", "79501 1 69091 70008 + OR4F5\n", "line 1: too many columns"),
        ("g.txt", "1 5 9 A\n1 9 5 B\n", "line 2: the range ends before"),
        ("g.txt", "1 5x 9 A\n1 5 9 B\n", "line 1: the start is '5x'"),
        ("g.txt", "1 5 1.200 A\n", "line 1: the end is '1.200'"),
        ("g.bed", "1\t5\t9\n", "line 1: the gene has no name"),
        ("g.gtf", "#\n1\tH\tgene\t5\t9\n", "line 2: a feature needs nine"),
        ("g.gtf", "", "holds no genes"),
        ("g.txt", "", "holds no genes"),
        ("g.txt", "TP53\nAPC\n", "holds no genes"),
    ],
)
def test_bad_ranges_are_refused_by_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_gene_ranges(save(tmp_path / name, text), Chromosomes())


GMT = "one\tB\tA\tNOPE\ntwo, too\t\tC\nthree\tabout\tB\n"
A, B, C = [100, 200, 900], [200, 201, 300], [100000, 50]


@pytest.mark.parametrize(
    ("gene_set", "names", "positions"),
    [
        (("s.txt", "# mine\ngene\nB\n\n"), None, B),
        (("s.csv", '"A","C"\n'), None, A + C),
        (("s.txt", "A\tB\tC"), None, A + B + C),
        (("s.txt", "A\nb\n"), None, A + B),
        (("s.gmt", GMT), None, A + B + C),
        (("s.gmt.gz", GMT), "one", A),
        (("s.gmt", GMT), "two, too", C),
        (("s.gmt", GMT), ["one,three"], A + B),
        (("enrichr.txt", "A\t\tB\tC\t\n"), "A", B + C),
    ],
)
def test_sets_restrict_the_study(loaded, gene_set, names, positions):
    assert set(loaded(gene_set=gene_set, gene_set_name=names).variants["POS"]) == set(positions)


def test_a_name_in_another_case_must_fit_one_gene():
    genes = GeneMap.of_columns(pl.Series(["dl", "Dl", "C1orf5"]))
    assert genes.spellings(["DL", "C1ORF5", "x"]) == {"C1ORF5": "C1orf5"}


def test_sets_may_name_genes_by_ensembl_id(loaded):
    study = loaded("gencode.gtf.gz", ("s.txt", "ENSG01\nENSG02.3\n"))
    assert study.variants["POS"].to_list() == [*B, 900]


def test_unmatched_names_are_counted_and_all_listed(loaded, context):
    unknown = [f"U{i}" for i in range(30)]
    loaded(gene_set=("s.txt", "\n".join(["A", *unknown])))
    assert context.counts["unmatched_genes"] == 30
    assert any(", ".join(unknown) in line for line in context.log)


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        (GMT + "one\t\tB\n", None, "lines 1 and 4: two sets are named one"),
        ("one about A B\n", None, "line 1: a GMT line"),
        (GMT, "thre", "no set named 'thre'.\nIt has three"),
        ("one\t\ta\n", None, "No gene of"),
        ("\n", None, "lists no genes"),
    ],
)
def test_bad_sets_are_refused(loaded, text, names, message):
    with pytest.raises(InputError, match=message):
        loaded(gene_set=("s.gmt", text), gene_set_name=names)


@pytest.mark.parametrize("flags", [{"gene_set": "s"}, {"gene_flank_kb": 1}, {"gene_set_name": "a"}])
def test_gene_flags_need_their_files(flags):
    with pytest.raises(UsageError, match="needs --gene"):
        Inputs(bfile="x", **flags)


def test_a_set_picks_the_columns_of_an_expression_matrix(tmp_path, context):
    rows = [("IID", "A", "B", "C"), *((f"I{i}", i, i * i, -i) for i in range(5))]
    inputs = Inputs(matrix=write_rows(tmp_path / "m", rows), gene_set=save(tmp_path / "s", "C\nA"))
    assert load(inputs, context).variants["ID"].to_list() == ["A", "C"]


def extracted(bfile, ranges, out):
    run_plink(
        "plink1.9", "--bfile", bfile, "--extract", "range", ranges, "--make-just-bim", "--out", out
    )
    rows = (line.split() for line in out.with_suffix(".bim").read_text().splitlines())
    return sorted((row[0], int(row[3])) for row in rows)


@pytest.mark.parametrize("flank", [0, 3])
def test_selection_equals_plinks_extract_range(tmp_path, context, flank):
    rng = np.random.default_rng(0)
    chrom, pos = np.repeat([1, 2, 3], 400), np.tile(np.arange(1, 401), 3)
    bfile = write_fileset(tmp_path / "in", random_genotypes(8, 1200), chrom=chrom, pos=pos)
    ranges = [
        (rng.integers(1, 4), start, start + rng.integers(12), f"G{rng.integers(40)}")
        for start in rng.integers(4, 400, 90)
    ]
    names = [f"G{i}" for i in range(25)]
    inputs = Inputs(
        bfile=bfile,
        genes=write_rows(tmp_path / "all", ranges),
        gene_set=save(tmp_path / "set", "\n".join(names)),
        gene_flank_kb=flank / 1000,
    )
    wanted = [(c, s - flank, e + flank, name) for c, s, e, name in ranges if name in names]
    expected = extracted(bfile, write_rows(tmp_path / "wanted", wanted), tmp_path / "out")
    assert load(inputs, context).variants.select("CHROM", "POS").rows() == expected


@pytest.mark.parametrize("bfile", ["penncath/penncath", "eur_chr20/eur_chr20"])
def test_published_pathways_equal_plinks_extract_range(tmp_path, context, bfile):
    glist, gmt = shared("genes/glist-hg19"), shared("genes/three_pathways.symbols.gmt")
    names = set(gmt.read_text().split())
    rows = [row for row in map(str.split, glist.read_text().splitlines()) if row[3] in names]
    expected = extracted(shared(bfile), write_rows(tmp_path / "wanted", rows), tmp_path / "out")
    study = load(Inputs(bfile=shared(bfile), genes=glist, gene_set=gmt), context)
    assert sorted(study.variants.select("CHROM", pl.col("POS")).rows()) == expected
