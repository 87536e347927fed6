from slsgwas.arrays import Floats
from slsgwas.kernels.gram import Gram
from slsgwas.kernels.laplacian import Laplacian
from slsgwas.kernels.state import State

class Solver:
    coefficients: Floats
    def __init__(
        self,
        state: State,
        gram: Gram,
        laplacian: Laplacian | None,
        beta: Floats,
        factors: Floats,
        penalty: tuple[float, float, float, float],
        tolerance: float,
    ) -> None: ...
    def objective(self) -> float: ...
    def extrapolate(self, beta_trend: Floats, theta_trend: Floats) -> None: ...
    def run(self, most: int) -> tuple[int, bool]: ...
