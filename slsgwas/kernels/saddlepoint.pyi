from slsgwas.arrays import Floats
from slsgwas.kernels.primitives import Columns

class Scores:
    def correct(
        self,
        columns: Columns,
        terms: Columns,
        shares: Floats,
        scale: Floats,
        variances: Floats,
        z: Floats,
    ) -> Floats: ...

class BernoulliScores(Scores):
    def __init__(self, eta: Floats, members: Floats) -> None: ...

class EmpiricalScores(Scores):
    def __init__(self, length: int, table: Floats, spacing: float) -> None: ...
