from slsgwas.arrays import Floats
from slsgwas.kernels.gram import Gram
from slsgwas.kernels.links import Links
from slsgwas.kernels.state import State

class Solver:
    coefficients: Floats
    def __init__(
        self,
        state: State,
        gram: Gram,
        links: Links | None,
        beta: Floats,
        penalty: tuple[float, float, float, float],
        tolerance: float,
    ) -> None: ...
    def objective(self) -> float: ...
    def follow(self, beta_trend: Floats, theta_trend: Floats) -> None: ...
    def run(self, most: int) -> tuple[int, bool]: ...
