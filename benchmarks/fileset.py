"""PLINK filesets in plain NumPy, independent of the reader that is being measured."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.population import Region

MAGIC = b"\x6c\x1b\x01"
MISSING = -1
DOSAGE_OF_CODE = np.array([2, MISSING, 1, 0], np.int8)
SHIFTS = np.arange(0, 8, 2)
DOSAGES_OF_BYTE = DOSAGE_OF_CODE[np.arange(256)[:, None] >> SHIFTS & 3]
BLOCK_GENOTYPES = 1 << 22


def pack(dosages: NDArray[np.int8]) -> bytes:
    """The .bed rows of a SNPs x samples matrix."""
    fours = np.pad(dosages, ((0, 0), (0, -dosages.shape[1] % 4)), constant_values=2).view("<u4")
    # The multiplication gathers the low two bits of four bytes in the top one.
    gathered = ((fours & 0x03030303) * np.uint32(0x01041040) >> 24).astype(np.uint8)
    byte_of_gathered = np.argsort(((DOSAGES_OF_BYTE & 3) << SHIFTS).sum(axis=1))
    return gathered.tobytes().translate(byte_of_gathered.astype(np.uint8).tobytes())


def write_genotypes(prefix: Path, regions: Iterable[Region]) -> None:
    """Write the .bed and .bim. SNPs are named snp0, snp1 and so on."""
    with Path(f"{prefix}.bed").open("wb") as bed, Path(f"{prefix}.bim").open("w") as bim:
        bed.write(MAGIC)
        written = 0
        for region in regions:
            bed.write(pack(region.dosages))
            for snp, position in enumerate(region.positions, written):
                bim.write(f"{region.chromosome}\tsnp{snp}\t0\t{position}\tA\tG\n")
            written += len(region.positions)


def write_samples(path: Path, columns: dict[str, Iterable[object]], header: bool = True) -> None:
    """Write a table with one row per sample, led by its FID and IID."""
    rows = [["FID", "IID", *columns]] if header else []
    for sample, values in enumerate(zip(*columns.values(), strict=True)):
        rows.append([f"F{sample}", f"I{sample}", *map(str, values)])
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


def write_fam(prefix: Path, sex: NDArray[np.int64], is_case: NDArray[np.bool_]) -> None:
    unknown = [0] * len(sex)
    columns = {"FATHER": unknown, "MOTHER": unknown, "SEX": sex, "STATUS": 1 + is_case}
    write_samples(Path(f"{prefix}.fam"), columns, header=False)


def read_cases(prefix: Path) -> NDArray[np.float64]:
    """1 for a case and 0 for a control, from the .fam."""
    return (np.loadtxt(f"{prefix}.fam", usecols=5, comments=None) == 2).astype(float)


def read_ids(prefix: Path) -> list[str]:
    return [line.split()[1] for line in Path(f"{prefix}.bim").read_text().splitlines()]


def read_dosages(prefix: Path) -> Iterator[NDArray[np.int8]]:
    """Successive SNPs x samples blocks of the .bed."""
    samples = len(Path(f"{prefix}.fam").read_text().splitlines())
    rows = np.memmap(f"{prefix}.bed", mode="r", offset=len(MAGIC)).reshape(-1, -(-samples // 4))
    step = max(BLOCK_GENOTYPES // samples, 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        yield DOSAGES_OF_BYTE.take(block, axis=0).reshape(len(block), -1)[:, :samples]


def standardise(dosages: NDArray[np.int8]) -> NDArray[np.float64]:
    """Rows of mean 0 and variance 1 (divisor n), with missing calls at the mean."""
    called = dosages >= 0
    centred = (dosages - dosages.mean(axis=1, where=called, keepdims=True)) * called
    return centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12)
