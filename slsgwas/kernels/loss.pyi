from slsgwas.arrays import Bools, Floats

class Loss:
    length: int
    n_samples: float

class LogisticLoss(Loss):
    def __init__(self, y: Floats, offset: Floats, training: Bools) -> None: ...

class SquaredLoss(Loss):
    def __init__(self, y: Floats, offset: Floats, training: Bools) -> None: ...
