"""Node and edge tables as GraphML."""

import re
from xml.etree import ElementTree

import polars as pl

NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # not even when escaped


def graphml(name: str, nodes: pl.DataFrame, edges: pl.DataFrame) -> bytes:
    """An undirected graph of nodes by ID and edges by ID_A and ID_B, with their other columns.

    Cytoscape labels a node by `name`, and takes a key's id for the name of its column.
    """
    nodes = nodes.select(pl.col("ID").alias("id"), pl.col("ID").alias("name"), pl.exclude("ID"))
    edges = edges.rename({"ID_A": "source", "ID_B": "target"})
    root = ElementTree.Element("graphml", xmlns=NAMESPACE)
    graph = ElementTree.Element("graph", id=name, edgedefault="undirected")
    for kind, table, identity in [("node", nodes, ["id"]), ("edge", edges, ["source", "target"])]:
        for key, dtype in table.drop(identity).schema.items():
            declared = {"id": key, "for": kind, "attr.name": key, "attr.type": _type(dtype)}
            ElementTree.SubElement(root, "key", declared)
        for row in table.iter_rows(named=True):
            element = ElementTree.SubElement(graph, kind, {k: _text(row.pop(k)) for k in identity})
            for key, value in row.items():
                if value is not None:
                    ElementTree.SubElement(element, "data", key=key).text = _text(value)
    root.append(graph)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _type(dtype: pl.DataType) -> str:
    return "double" if dtype.is_float() else "long" if dtype.is_integer() else "string"


def _text(value: object) -> str:
    return NOT_XML.sub(lambda found: f"%{ord(found[0]):02X}", str(value))
