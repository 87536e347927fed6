from slsgwas.arrays import Ints
from slsgwas.kernels.graph import Graph

class Links:
    def __init__(self, graph: Graph, nodes: Ints) -> None: ...
