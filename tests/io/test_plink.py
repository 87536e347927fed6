from pathlib import Path

import numpy as np
import pytest
from support import pack, random_genotypes, shared, write_fileset

from slsgwas.errors import InputError
from slsgwas.io.plink import read_filesets
from slsgwas.runtime.context import Context
from slsgwas.runtime.pool import Pool

GENOTYPES = random_genotypes(11, 6, missing=0.1)


def read(*prefixes, context=None):
    return read_filesets(list(map(str, prefixes)), None, context or Context())


def edit(path, change):
    Path(path).write_bytes(change(Path(path).read_bytes()))


@pytest.mark.parametrize("n_samples", [2, 3, 4, 5, 63, 257])
def test_agrees_with_pandas_plink(tmp_path, n_samples):
    pandas_plink = pytest.importorskip("pandas_plink")
    prefix = write_fileset(tmp_path / "s", random_genotypes(n_samples, 30, missing=0.2))
    assert_same_as_pandas_plink(pandas_plink, prefix)


@pytest.mark.parametrize("name", ["asthma/asthma", "odd/pandas_plink/data", "eur_chr20/eur_chr20"])
def test_agrees_with_pandas_plink_on_public_data(name):
    assert_same_as_pandas_plink(pytest.importorskip("pandas_plink"), shared(name))


def assert_same_as_pandas_plink(pandas_plink, prefix):
    bim, fam, copies_of_a2 = pandas_plink.read_plink(str(prefix), verbose=False)
    ours = read(prefix)
    np.testing.assert_array_equal(ours.genotypes.dense(), 2 - copies_of_a2.compute().T)
    assert ours.fam["IID"].to_list() == list(fam["iid"])
    for column, theirs in {"FILE_ID": "snp", "POS": "pos", "A1": "a0", "A2": "a1"}.items():
        assert ours.bim[column].to_list() == list(bim[theirs])


@pytest.mark.parametrize("shape", [(1, 1), (4, 8), (11, 6), (6, 11)])
def test_individual_major(tmp_path, shape):
    genotypes = random_genotypes(*shape, missing=0.1)
    prefix = write_fileset(tmp_path / "s", genotypes)
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x00" + pack(genotypes.T).tobytes())
    np.testing.assert_array_equal(read(prefix).genotypes.dense(), genotypes)
    with pytest.raises(InputError, match="--memory"):
        read(prefix, context=Context(Pool(memory=1)))


def test_both_published_orientations_agree():
    one, other = (read(shared(f"odd/individual_major/plinkhapmap{x}")) for x in ["", "_indmajor"])
    np.testing.assert_array_equal(one.genotypes.dense(), other.genotypes.dense())
    assert one.bim["CHROM"].equals(other.bim["CHROM"])


def test_untidy_text(tmp_path):
    prefix = write_fileset(
        tmp_path / "s",
        GENOTYPES[:4],
        iid=["02003", "NA", '"a"', "#1e5"],
        sex=["M", "2", "3", "NA"],
        trait="1 extra columns",
        chrom=["chr2", "1", "2", "chrX", "25", "contig_7"],
        pos=["1e+05", "0", "-9", "3000000000", "7", "1.5e3"],
        a1=["0", "ATT", "-9", "1", "<DEL>", "NA"],
    )
    for suffix in ["fam", "bim"]:
        edit(f"{prefix}.{suffix}", lambda b: b"\xef\xbb\xbf" + b.replace(b"\n", b" \r\n") + b"\n")
    fileset = read(prefix)
    assert fileset.fam["FID"][0] == "F0"
    assert fileset.fam["IID"].to_list() == ["02003", "NA", '"a"', "#1e5"]
    assert fileset.fam["SEX"].to_list() == [1, 2, 0, 0]
    assert fileset.bim["CHROM"].to_list() == ["2", "1", "2", "X", "XY", "contig_7"]
    assert fileset.bim["KIND"].to_list() == ["autosome"] * 3 + ["X"] + ["autosome"] * 2
    assert fileset.bim["POS"].to_list() == [100_000, 0, -9, 3_000_000_000, 7, 1500]
    assert fileset.bim["A1"].to_list() == ["0", "ATT", "-9", "1", "<DEL>", "NA"]


def test_five_column_files(tmp_path):
    fileset = read(write_fileset(tmp_path / "s", GENOTYPES, cm="", trait=""))
    assert fileset.bim.select("CM", "POS", "A2").row(0) == ("0", 1000, "G")
    assert set(fileset.fam["TRAIT"]) == {"-9"}


def test_variant_names_are_unique(tmp_path):
    ids, positions = [".", "rs1", "rs1", ".", "1:9:G:A", "."], [5, 6, 7, 5, 1, 9]
    fileset = read(write_fileset(tmp_path / "s", GENOTYPES, id=ids, pos=positions))
    names = ["1:5:G:A", "1:6:G:A", "1:7:G:A", "1:5:G:A:2", "1:9:G:A", "1:9:G:A:2"]
    assert fileset.bim["ID"].to_list() == names


def test_padding_bits_are_ignored(tmp_path, context):
    prefix = write_fileset(tmp_path / "s", GENOTYPES)
    clean = read(prefix).genotypes.counts(context.pool)
    rows = pack(GENOTYPES)
    rows[:, -1] |= 0b01000000
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + rows.tobytes())
    np.testing.assert_array_equal(
        read(prefix, context=context).genotypes.counts(context.pool), clean
    )
    assert "lost a line" in context.log[0]


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        ("bed", lambda b: b[:-1], "has 20 bytes.* 11 samples.* 6 variants.* need 21"),
        ("bed", lambda b: b + b"\0", "has 22 bytes.* need 21"),
        ("bed", lambda b: b"\x1f\x8b" + b[2:], "starts with 1f 8b 01"),
        ("bed", lambda b: b"", "starts with nothing"),
        ("bim", lambda b: b.partition(b"\n")[2], "has 21 bytes.* 5 variants.* need 18"),
        ("bim", lambda b: b.replace(b"3000", b"3x"), "line 3: the position '3x'"),
        ("bim", lambda b: b.replace(b"3000", b"nan"), "line 3: the position"),
        ("bim", lambda b: b.replace(b"3000", b"3.5"), "line 3: the position"),
        ("bim", lambda b: b.replace(b"\t3000", b""), "line 3: too few columns"),
        ("bim", lambda b: b.replace(b"1\tsnp1", b"29\tsnp1"), "(?s)line 2.* 29.*--chr-set"),
        ("bim", lambda b: b.replace(b"\t0", b"", 5), "line 1: too few columns"),
        ("bim", lambda b: b"", "is empty"),
        ("fam", lambda b: b"a b\n", "line 1: too few columns"),
        ("fam", lambda b: b.replace(b"F4\tI4", b"F1\tI1"), "lines 2 and 5: sample F1 I1"),
    ],
)
def test_damage_is_explained(tmp_path, suffix, change, message):
    prefix = write_fileset(tmp_path / "s", GENOTYPES)
    edit(f"{prefix}.{suffix}", change)
    with pytest.raises(InputError, match=message):
        read(prefix)


def test_one_fileset_per_chromosome(tmp_path):
    first = write_fileset(tmp_path / "a", GENOTYPES[:, :2])
    second = write_fileset(tmp_path / "b", GENOTYPES[:, 2:], chrom=2)
    fileset = read(first, second)
    np.testing.assert_array_equal(fileset.genotypes.dense(), GENOTYPES)
    assert fileset.bim["ID"].is_unique().all()
    with pytest.raises(InputError, match="has 10 samples"):
        read(first, write_fileset(tmp_path / "c", GENOTYPES[1:]))
    edit(f"{second}.fam", lambda b: b.replace(b"I3", b"other"))
    with pytest.raises(InputError, match="line 4: sample F3 other"):
        read(first, second)
