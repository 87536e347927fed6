from slsgwas.arrays import Ints
from slsgwas.kernels.graph import Graph

class Laplacian:
    def __init__(self, graph: Graph, nodes: Ints) -> None: ...
