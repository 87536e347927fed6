import pytest

from slsgwas.data.chromosomes import Chromosomes
from slsgwas.errors import UsageError


def test_human_codes():
    codes = ["chr1", "CHR02", "0", "23", "chrx", "24", "25", "par1", "26", "chrM", "chrUn_gl1"]
    names = ["1", "2", "0", "X", "X", "Y", "XY", "PAR1", "MT", "MT", "chrUn_gl1"]
    assert list(map(Chromosomes().name, codes)) == names


def test_sex_chromosomes_follow_the_last_autosome():
    assert list(map(Chromosomes(26).name, ["24", "26", "27", "28"])) == ["24", "26", "X", "Y"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1-3,22, xy", {"1", "2", "3", "22", "XY"}),
        ("chr21 - chrX", {"21", "22", "X"}),
        ("23 scaffold-7", {"X", "scaffold-7"}),
    ],
)
def test_chr_lists(text, names):
    assert Chromosomes().parse(text) == names


@pytest.mark.parametrize("text", ["", "5-1", "1-99", "30"])
def test_wrong_chr_lists(text):
    with pytest.raises(UsageError, match="--chr"):
        Chromosomes().parse(text)
