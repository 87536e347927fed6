from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import (
    random_genotypes,
    read_plink_report,
    read_tsv,
    run_cli,
    run_plink,
    shared,
    write_fileset,
    write_rows,
)

from slsgwas.analyses.cohort.prepare import load_to_model
from slsgwas.api import (
    Filters,
    InputError,
    Inputs,
    Pruning,
    Run,
    SampleChecks,
    UsageError,
    network,
    pca,
    qc,
    screen,
)
from slsgwas.genetics import ancestry
from slsgwas.runtime.context import Context

OFF = Filters(geno=1, hwe=0, maf=0)
UNPRUNED = Pruning(prune_r2=1)
SEX, OUTLIERS = SampleChecks(check_sex=True), SampleChecks(pca_outliers=True)


def populations(sizes, n_variants, fst=0.03, seed=0):
    """Balding-Nichols populations, with 1% of calls missing."""
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.15, 0.85, n_variants)
    own = rng.beta(p * (1 - fst) / fst, (1 - p) * (1 - fst) / fst, (len(sizes), n_variants))
    copies = rng.binomial(2, np.repeat(own, sizes, axis=0))
    return np.where(rng.random(copies.shape) < 0.01, np.nan, copies)


def twin(genotypes, count):
    """Eigenvalues and eigenvectors of the dense relationship matrix."""
    mean = np.nanmean(genotypes, axis=0)
    z = np.nan_to_num((genotypes - mean) / np.sqrt(mean * (1 - mean / 2)))
    values, vectors = np.linalg.eigh(z @ z.T / z.shape[1])
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def assert_same_axes(ours, theirs, atol):
    np.testing.assert_allclose(ours, theirs * np.sign((ours * theirs).sum(axis=0)), atol=atol)


def scores(result):
    return result.eigenvec.drop("FID", "IID").to_numpy()


def filtered(inputs):
    return load_to_model(inputs, Filters(), Context())[0]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    genotypes = populations([150, 100, 70, 40], 3000)
    prefix = tmp_path_factory.mktemp("ancestry") / "s"
    chrom = np.repeat(["1", "2", "X"], [1500, 1400, 100])
    trait = 1 + (np.random.default_rng(1).random(360) < np.repeat([0.8, 0.2], [150, 210]))
    return write_fileset(prefix, genotypes, chrom=chrom, trait=trait), genotypes


def test_files_match_plink2(cohort, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    run_cli("pca", "--bfile", cohort[0], "--out", ours, "--threads", 1)
    used = write_rows(tmp_path / "used", read_tsv(f"{ours}.loadings.tsv").select("ID").rows())
    run_plink(
        "plink2", "--bfile", cohort[0], "--extract", used, "--pca", "meanimpute", "--out", theirs
    )
    a, b = (read_tsv(f"{prefix}.eigenvec") for prefix in (ours, theirs))
    assert a.columns == b.columns
    assert a[:, :2].equals(b[:, :2])
    assert_same_axes(a[:, 2:].to_numpy(), b[:, 2:].to_numpy(), atol=1e-4)
    values = [np.loadtxt(f"{prefix}.eigenval") for prefix in (ours, theirs)]
    np.testing.assert_allclose(*values, rtol=1e-5)


@pytest.mark.parametrize(
    ("n", "m", "held"), [(8, 300, 7), (300, 6, 6), (60, 500, 10), (99, 80, 10)]
)
def test_small_and_rank_deficient_studies(tmp_path, n, m, held):
    genotypes = random_genotypes(n, m, missing=0.02, maf=(0.3, 0.5))
    genotypes[:2] = [[0], [2]]
    result = pca(Inputs(bfile=write_fileset(tmp_path / "s", genotypes)), OFF, UNPRUNED)
    values, vectors = twin(genotypes, held)
    np.testing.assert_allclose(result.eigenval, values, rtol=1e-5)
    assert_same_axes(scores(result), vectors, atol=1e-3)


def test_threads_memory_sample_order_and_alleles_change_nothing(tmp_path, no_room):
    genotypes = populations([200, 100], 9000)
    first = pca(Inputs(bfile=write_fileset(tmp_path / "a", genotypes)), run=Run(threads=1))
    order = np.random.default_rng(0).permutation(300)
    ids = {"fid": [f"F{i}" for i in order], "iid": [f"I{i}" for i in order]}
    prefix = write_fileset(tmp_path / "b", 2 - genotypes[order], **ids)
    no_room()
    second = pca(Inputs(bfile=prefix), run=Run(threads=3, seed=9))
    np.testing.assert_array_equal(scores(first)[order], scores(second))
    assert (scores(first).max(axis=0) > -scores(first).min(axis=0)).all()


def test_pruning_leaves_no_linked_pair_and_drops_no_free_snp(tmp_path, monkeypatch):
    monkeypatch.setattr(ancestry, "PRUNING_BLOCK", 37)
    genotypes = random_genotypes(200, 400, maf=(0.2, 0.5))
    copied = np.random.default_rng(1).random(genotypes.shape) < 0.8
    for j in range(1, 400):
        genotypes[:, j] = np.where(copied[:, j], genotypes[:, j - 1], genotypes[:, j])
    result = pca(Inputs(bfile=write_fileset(tmp_path / "s", genotypes)), OFF, Pruning(prune_kb=3))
    kept = np.isin(np.arange(400), result.loadings["POS"] // 1000 - 1)
    apart = abs(np.subtract.outer(range(400), range(400)))
    linked = (np.corrcoef(genotypes.T) ** 2 > 0.2) & (apart > 0) & (apart <= 3)
    np.testing.assert_array_equal(linked[kept].any(axis=0), ~kept)


def test_covariates_are_the_projection_of_the_whole_genome(cohort, tmp_path):
    prefix, genotypes = cohort
    inputs = Inputs(bfile=prefix, pcs=3)
    study = filtered(inputs)
    np.testing.assert_array_equal(study.covariates.to_numpy(), scores(pca(inputs)))
    columns = study.loadings["POS"].to_numpy() // 1000 - 1
    centred = np.nan_to_num(genotypes[:, columns] - study.loadings["MEAN"].to_numpy())
    projected = centred @ study.loadings.select("PC1", "PC2", "PC3").to_numpy()
    np.testing.assert_allclose(projected, study.covariates.to_numpy(), atol=1e-6)
    assert set(study.loadings["CHROM"]) == {"1", "2"}

    few = write_rows(tmp_path / "few", [[f"snp{j}"] for j in range(50)])
    for subset in [{"extract": few}, {"exclude": few}, {"chr": "X"}]:
        assert filtered(replace(inputs, **subset)).covariates.equals(study.covariates)
    assert pca(replace(inputs, extract=few)).loadings["POS"].max() <= 50_000


def test_components_remove_confounding(cohort):
    assert screen(Inputs(bfile=cohort[0], structure="none")).inflation > 2
    for given in ({"pcs": 3, "structure": "none"}, {}):
        assert screen(Inputs(bfile=cohort[0], **given)).inflation == pytest.approx(1, abs=0.12)


def test_commands_without_a_model_compute_no_components(cohort):
    for command in (qc, network):
        assert "pca_variants" not in command(Inputs(bfile=cohort[0], pcs=3)).counts


def test_refusals(cohort, tmp_path):
    rows = [["FID", "IID", "PC2"], *([f"F{i}", f"I{i}", i] for i in range(360))]
    with pytest.raises(InputError, match="--pcs adds the covariate PC2"):
        screen(Inputs(bfile=cohort[0], covar=write_rows(tmp_path / "c", rows), pcs=2))
    with pytest.raises(InputError, match="need autosomal variants"):
        pca(Inputs(bfile=cohort[0], chr="X"))
    with pytest.raises(InputError, match="variants on X"):
        qc(Inputs(bfile=cohort[0], chr="1"), checks=SEX)
    narrow = write_fileset(tmp_path / "s", random_genotypes(100, 4), trait=[1, 2] * 50)
    with pytest.raises(InputError, match="only 4 principal components"):
        screen(Inputs(bfile=narrow, pcs=5))
    with pytest.raises(UsageError, match="--outlier-sd needs --pca-outliers"):
        SampleChecks(outlier_sd=4)


def assert_f_matches_plink(prefix, tmp_path, filters, *flags):
    samples = qc(Inputs(bfile=prefix), filters, checks=SEX).samples
    out = tmp_path / "plink"
    run_plink("plink1.9", "--bfile", prefix, "--check-sex", "--nonfounders", *flags, "--out", out)
    report = read_plink_report(f"{out}.sexcheck")
    np.testing.assert_allclose(samples["F"], np.array(report["F"], float), rtol=6e-4, atol=1e-6)
    assert samples["SNPSEX"].to_list() == [int(sex) for sex in report["SNPSEX"]]
    assert (samples["SEX_CHECK"] == "ok").to_list() == [s == "OK" for s in report["STATUS"]]
    return samples


def x_cohort(n_variants=400):
    """Sixty males and sixty females. Sample 2 is half-way, and sample 3 has no call."""
    genotypes = random_genotypes(120, n_variants, missing=0.03, maf=(0.02, 0.5))
    haploid = 2.0 * (genotypes[:60] > np.random.default_rng(1).integers(0, 2, (60, n_variants)))
    haploid[2, ::2] = genotypes[2, ::2]
    genotypes[:60] = np.where(np.isnan(genotypes[:60]), np.nan, haploid)
    genotypes[3], genotypes[:, 0] = np.nan, 0
    return genotypes


def test_sex_check_matches_plink_and_removes_only_mismatches(tmp_path):
    sex = np.repeat([1, 2], 60)
    sex[[0, 1, 60]] = 2, 0, 1
    prefix = write_fileset(tmp_path / "s", x_cohort(), chrom="X", sex=sex)
    assert_f_matches_plink(prefix, tmp_path, OFF)
    result = qc(Inputs(bfile=prefix), checks=SEX)
    verdicts = ["mismatch", "unknown", "ambiguous", "ambiguous", "ok"]
    assert result.samples["SEX_CHECK"][:5].to_list() == verdicts
    assert (result.samples["STATUS"] == "sex").arg_true().to_list() == [0, 60]
    listed = write_rows(tmp_path / "remove", [["F0", "I0"], ["F60", "I60"]])
    assert result.variants.equals(qc(Inputs(bfile=prefix, remove=listed)).variants)


@pytest.mark.parametrize(("n_variants", "sex"), [(400, 0), (40, 2)])
def test_unknown_sex_or_few_variants_remove_nobody(tmp_path, n_variants, sex):
    prefix = write_fileset(tmp_path / "s", x_cohort(n_variants), chrom="X", sex=sex)
    samples = qc(Inputs(bfile=prefix), OFF, checks=SEX).samples
    assert set(samples["STATUS"]) == {"pass"}
    assert set(samples["SNPSEX"][4:60]) == {1}


def test_sex_check_matches_plink_on_1000_genomes(tmp_path):
    assert_f_matches_plink(shared("odd/kg_chrX/kg_chrX"), tmp_path, OFF)


def test_outliers_follow_eigenstrat(tmp_path):
    genotypes = populations([200, 3, 2], 2500, fst=0.08)
    inputs = Inputs(bfile=write_fileset(tmp_path / "s", genotypes, pos=np.arange(2500) * 600_000))
    # With one component, the second group shows only once the first is gone.
    samples = qc(replace(inputs, pcs=1), OFF, checks=OUTLIERS).samples
    rounds, staying = np.zeros(205), np.arange(205)
    for number in range(1, 6):
        varying = np.nanstd(genotypes[staying], axis=0) > 0
        axis = twin(genotypes[staying][:, varying], 1)[1][:, 0]
        far = abs(axis - axis.mean()) > 6 * axis.std()
        rounds[staying[far]], staying = number, staying[~far]
    assert rounds.max() > 1
    np.testing.assert_array_equal(samples["OUTLIER_ROUND"].fill_null(0), rounds)
    removed = qc(inputs, checks=OUTLIERS).samples.filter(pl.col("STATUS") == "pca_outlier")
    assert removed["IID"].to_list() == [f"I{i}" for i in range(200, 205)]


def test_a_matrix_is_filtered_by_missingness_alone(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 4)).astype(object)
    values[0, :3] = values[1:4, 0] = "NA"
    rows = [["IID", *"abcd"], *([f"I{i}", *row] for i, row in enumerate(values))]
    inputs = Inputs(matrix=write_rows(tmp_path / "m.tsv", rows))
    result = qc(inputs, Filters(mind=0.5))
    assert result.samples["STATUS"].to_list() == ["mind"] + ["pass"] * 19
    assert result.variants["STATUS"].to_list() == ["geno", "pass", "pass", "pass"]
    assert result.variants["A1_FREQ"].null_count() == result.variants["HWE_P"].null_count() == 4
    for refused in [lambda: pca(inputs), lambda: qc(inputs, checks=SEX)]:
        with pytest.raises(UsageError, match="needs genotypes"):
            refused()
