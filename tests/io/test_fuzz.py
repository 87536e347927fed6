"""Damaged files are read or refused, and never crash a reader.

SLSGWAS_FUZZ=5000 tries that many of each kind, in place of the quick default.
"""

import gzip
import json
import os
import random
import re
from compression import zstd
from contextlib import suppress

import pytest
import xlsxwriter
from support import ROOT, random_genotypes, write_fileset

from slsgwas import api
from slsgwas.analyses.cohort.load import load
from slsgwas.io.edges import read_edges
from slsgwas.io.inputs import Inputs
from slsgwas.io.text import read_text

ROUNDS = int(os.environ.get("SLSGWAS_FUZZ", 40))
TABLE = "FID IID y site\nF0 I0 1 Oslo\nF1 I1 2 Bergen\nF2 I2 NA Oslo\nF3 I3 1.0 Oslo\n"
RANGES = "chr start end gene\n1 500 1500 A\nchr1 1e+03 3000 B\n"
# The flag or file suffix, and a clean file.
SEEDS = {
    "pheno": "F0 I0 1\nF1 I1 2\nF2 I2 -9\nF3 I3 2\n",
    "pheno.sample": "ID_1 ID_2 missing y\n0 0 0 P\n"
    + "".join(f"F{i} I{i} 0 {i}.5\n" for i in range(4)),
    "covar": TABLE,
    "covar.dates": "id seen n\nI0 2020-01-31 1\nI1 2020-02-01 2\nI2 NA 2\nI3 2021-01-01 7\n",
    "keep": "F0 I0\nF1 I1\nF3 I3\n",
    "remove": TABLE.rpartition("F2")[0],
    "extract": "SNP P\nsnp0 0.1\nsnp2 1e-5\n",
    "matrix": "IID a b\nI0 1.5 850\nI1 NA 990\nI2 -2 120\n",
    "genes": RANGES,
    "genes.gtf": '1\tH\tgene\t5\t1500\t.\t+\t.\tgene_id "E1.7"; gene_name "A";\n'
    "1\tR\tregion\t1\t9\t.\t+\t.\tID=r;chromosome=1;genome=chromosome\n"
    '1\tH\texon\t900\t2500\t.\t+\t.\tgene_id "B"; transcript_id "t";\n',
    "gene_set": "one\tabout\tA\tB\ntwo\t\tB\n",
    "edges": "ID_A ID_B R WEIGHT A1_A A1_B\nsnp0 snp1 0.5 0.1 A G\nsnp2 snp1 -1 -1 A A\n",
    "fam": "".join(f"F{i} I{i} 0 0 1 {1 + i % 2}\n" for i in range(4)),
    "bim": "1 snp0 0 1000 A G\nchrX . 0 1e+05 AT 0\n24 snp0 0.5 7 A G\n",
    "psam": "#FID IID SID SEX LINE\n" + "".join(f"F I{i // 2} {i} 1 2\n" for i in range(4)),
    "pvar": "##chrSet=<autosomePairCt=22>\n#CHROM POS ID REF ALT\n"
    "1 5 a A G\n1 6 . A C,T\nX 7 c A G\n",
}
WORDS = [
    *["FID", "IID", "#IID", "ID", "LINE", "Line", "ROWNAMES", "COLUMN2", "0", "1", "value", "rowA"],
    *["*", "^a$", "NA", "-9", "-999", "1e999", "nan", "1,5", "1.234", "9" * 30, "-1", ".", "I1"],
    *["SID", "ID_1", "ID_2", "D", "B", "1.2E+11", "01/02/2020", "{}", "'=1", "$1", "-", "00"],
    *['"', '""', "#", "é", "İ", "²", "\ufeff", "\x1c", "\N{NO-BREAK SPACE}", "\N{EM SPACE}", "%ff"],
    *["", " ", "\t", ",", ";", "|", "\n", "\n\n", "\r"],
]
VALUES = [None, True, 0, -1, 2.5, 1e308, 10**400, "", "A", "\ud800", "LINE", [], [1], {}, {"a": 1}]


def damaged(text, rng):
    tokens = re.split(r"(\s)", text.replace(" ", rng.choice("  \t\t,;")))
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randrange(len(tokens) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 2, 9, 99])
        copied = tokens[rng.randrange(len(tokens) + 1) :][:9]
        tokens[start:stop] = rng.choice([[], copied, *[[rng.choice(WORDS)]] * 3])
    return "".join(tokens)


@pytest.mark.parametrize("kind", SEEDS)
def test_text_files(kind, tmp_path, context):
    bfile = write_fileset(tmp_path / "s", random_genotypes(4, 3))
    variants = load(Inputs(bfile=bfile), context).variants
    for name in ("genes", "psam", "pvar"):
        (tmp_path / f"s.{name}").write_text(SEEDS[name])
    path = tmp_path / f"s.{kind}"
    flags = {
        "matrix": {"bfile": (), "matrix": path},
        "gene_set": {"genes": tmp_path / "s.genes", "gene_set": path},
        **{name: {} for name in ("fam", "bim")},
        **{name: {"bfile": (), "pfile": bfile} for name in ("psam", "pvar")},
    }.get(kind, {kind.partition(".")[0]: path})
    if "pfile" in flags:
        with pytest.importorskip("pgenlib").PgenWriter(bytes(tmp_path / "s.pgen"), 4, 3) as writer:
            writer.append_biallelic_batch(random_genotypes(4, 3).T.astype("i1", order="C"))

    def read(text):
        path.write_text(text, encoding="utf-8")
        if kind == "edges":
            return read_edges(path, variants, context)
        return load(Inputs(**{"bfile": bfile, "chr_set": 22} | flags), context).gene_names()

    read(SEEDS[kind])
    rng = random.Random(kind)
    for _ in range(ROUNDS):
        with suppress(api.InputError):
            read(damaged(SEEDS[kind], rng))


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "utf-32", "gzip", "zstd", "xlsx"])
def test_bytes(form, tmp_path):
    path, rng = tmp_path / "table", random.Random(form)
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_row(0, 0, ["IID", 1.5])
    packed = {"gzip": gzip.compress(TABLE.encode()), "zstd": zstd.compress(TABLE.encode())}
    clean = {**packed, "xlsx": path.read_bytes()}.get(form) or TABLE.encode(form)
    for _ in range(ROUNDS):
        start = rng.randrange(len(clean))
        end = start + rng.choice([0, 1, 1, 9, len(clean)])
        path.write_bytes(clean[:start] + rng.randbytes(rng.randrange(3)) + clean[end:])
        with suppress(api.InputError):
            assert read_text(path).endswith("\n")


def test_model_files(tmp_path):
    study, rng = ROOT / "testdata" / "study", random.Random(1)
    text = study.with_name("format1.model.json").read_text()
    inputs, path = Inputs(bfile=study, covar=f"{study}.covar"), tmp_path / "model.json"
    for _ in range(ROUNDS):
        document = node = json.loads(text)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            key = "models" if node is document and rng.random() < 0.6 else key
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.9):
                break
            node = node[key]
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = rng.choice(VALUES)
        path.write_text(json.dumps(document))
        with suppress(api.InputError):
            api.predict(inputs, api.ModelChoice(model=path), run=api.Run(threads=1))
