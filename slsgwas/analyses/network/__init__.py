"""The `network` command, and the networks of other commands."""

from slsgwas.files import File
from slsgwas.options import Settings, option


class Network(Settings):
    """Which pairs of SNPs are joined, and how strongly."""

    window_kb: float = option(1000, "KB", "Join SNPs, and clump loci, within this distance.", 0)
    all_pairs: bool = option(False, "", "Test every pair of SNPs, across chromosomes too.")
    edge_p: float = option(
        0.001, "P", "An edge's r must pass Fisher's test at this level.", 1e-300, 1
    )
    min_r: float = option(0.2, "R", "An edge's |r| must also be above this.", 0, 1)
    power: float = option(5, "K", "An edge weighs sign(r) |r|^K.", 0, 100)
    network: File | None = option(None, "FILE", "Use this edge list instead of computing one.")
