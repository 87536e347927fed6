from slsgwas.arrays import Floats
from slsgwas.kernels.primitives import Columns

def normal_p(z: Floats) -> Floats: ...

class Regressions:
    def __init__(
        self, covariates: Floats, response: Floats, offset: Floats | None, training: Floats
    ) -> None: ...
    def fit(self, values: Columns, called: Columns, peaks: Floats, out: Floats) -> None: ...
