import polars as pl
import pytest

from slsgwas.errors import InputError
from slsgwas.io.lists import listed_variants, read_id_list, read_sample_list
from slsgwas.runtime.context import Context

SAMPLES = pl.DataFrame({"FID": ["f", "f", "g", "h"], "IID": ["a", "b", "c", "d"]})


def listed(tmp_path, text, samples=SAMPLES, id_column=None):
    (tmp_path / "list").write_text(text, encoding="utf-8")
    return read_sample_list(tmp_path / "list", samples, Context(), id_column).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "f a\ng c\n",
        "other x\ng\tc\n\nf\ta\nf\ta",
        "f a failed the sex check\ng c\nx y\n",
        "# samples removed\nf a\ng c\n",
        "c\na\n",
        "\ufeffc\n\ufeffa\n",
        "Samples to keep\nc\na\n",
        '"x"\n"a"\n"c"\n',
        "#IID\na\nc\n",
        "#FID\tIID\nf\ta\ng\tc\n",
        "reason,sample\nsex,a\nkin,c\n",
        "f,a\ng,c\n",
        "f a 0 0 1 -9\ng c 0 0 2 -9\n",
    ],
)
def test_sample_lists(tmp_path, text):
    assert listed(tmp_path, text) == [True, False, True, False]


def test_an_empty_list_names_nobody(tmp_path):
    assert listed(tmp_path, "") == listed(tmp_path, "FID IID\n") == [False] * 4


@pytest.mark.parametrize("text", ["a withdrew\n", "g\n", "c g\n", "0 a\n", "A\n"])
def test_a_list_that_may_match_nobody_misses_nobody(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(InputError, match=r"[Nn]o sample"):
        read_sample_list(tmp_path / "list", SAMPLES, Context(), needed=False)


def test_a_title_above_numbered_samples_is_no_header(tmp_path):
    samples = pl.DataFrame({"FID": ["7", "8", "9"], "IID": ["7", "8", "9"]})
    assert listed(tmp_path, "Good samples\n\n7 7\n9 9\n", samples) == [True, False, True]


def test_a_value_does_not_pass_for_an_iid(tmp_path):
    samples = pl.DataFrame({"FID": ["7", "8", "9"], "IID": ["1"] * 3})
    text = "FamID,status\n7,1\n8,0\n"
    with pytest.raises(InputError, match="--id-column FamID"):
        listed(tmp_path, text, samples)
    assert listed(tmp_path, text, samples, "FamID") == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\ny\n", "Its IDs: x, y"),
        ("g a\n", "No sample"),
        ("f a\ng\nh d\n", "line 2: one ID"),
        ("f a\nc\nh d\n", "line 2: one ID"),
        ("f a\nc\nd\n", "line 2: one ID"),
        ('"","x"\n"1","a"\n"2","c"\n', "--id-column x"),
    ],
)
def test_doubtful_lists_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "rs1\n007\nrs2;rs3\n",
        "\ufeffrs1 007\r\n\r\nrs2;rs3\trs1",
        "rs1, 007, rs2;rs3\n",
        '"rs1"\n"007"\n"rs2;rs3"\n',
        "CHR SNP P\n1 rs1 0.1\n1 007 0.2\n2 rs2;rs3 0.3\n",
        "id\nrs1\n007\nrs2;rs3\n",
    ],
)
def test_id_lists(tmp_path, text):
    (tmp_path / "list").write_text(text, encoding="utf-8")
    assert read_id_list(tmp_path / "list") == ["rs1", "007", "rs2;rs3"]


def test_a_quoted_id_in_the_bim_can_be_listed(tmp_path):
    (tmp_path / "list").write_text('"q"\n')
    bim = pl.DataFrame({"ID": ['"q"', "r"]}).with_columns(FILE_ID="ID")
    assert listed_variants(read_id_list(tmp_path / "list"), bim).tolist() == [True, False]
