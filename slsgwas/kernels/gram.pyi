from slsgwas.arrays import Floats, Ints
from slsgwas.kernels.primitives import Columns

class Gram:
    n_blocks: int
    widest: int
    def __init__(
        self,
        columns: Columns,
        covariates: Columns,
        ids: Ints,
        starts: Ints,
        weights: Floats,
        levels: Ints,
        mean_weight: float,
        whitening: Floats,
    ) -> None: ...
    def release(self) -> None: ...
    def matrix(self, b: int) -> Floats: ...
    def fill(self, first_block: int, stop_block: int, previous: Gram | None) -> None: ...
