"""Values for many variants, as a model holds them and as its file does."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from slsgwas.arrays import Floats

SITE = {"ID": pl.String, "CHROM": pl.String, "POS": pl.Int64, "A1": pl.String, "A2": pl.String}
_STORED = "<f4"


class Panel:
    """A table of SITE and the values `names`, which count in single precision, as when saved."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._table = table  # not copied, since all of a run's models share it
        self.names = [name for name in table.columns if name not in SITE]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Panel) and self.table().equals(other.table())

    def table(self) -> pl.DataFrame:
        return self._table.select(*SITE, pl.col(self.names).cast(pl.Float32).cast(pl.Float64))

    def json(self) -> Iterator[str]:
        """A StoredPanel, column by column: a whole genome's would be large in one piece."""
        yield "{"
        for name in SITE:
            cells = json.dumps(self._table[name].to_list(), separators=(",", ":"))
            yield f'"{name.lower()}":{cells},'
        yield '"values":{'
        for index, name in enumerate(self.names):
            text = base64.b64encode(self._table[name].to_numpy().astype(_STORED).data).decode()
            yield f'{"," if index else ""}{json.dumps(name)}:"{text}"'
        yield "}}"


@dataclass(frozen=True)
class StoredPanel:
    """Each of `values` is base64 of little-endian float32."""

    id: list[str]
    chrom: list[str]
    pos: list[int]
    a1: list[str]
    a2: list[str]
    values: dict[str, str]

    def __post_init__(self) -> None:
        lengths = {len(getattr(self, name.lower())) for name in SITE}
        for numbers in map(_floats, self.values.values()):
            lengths.add(len(numbers))
            if not np.isfinite(numbers).all():
                raise ValueError("a value is not finite")
        if len(lengths) > 1:
            raise ValueError("its columns differ in length")

    def unpacked(self) -> Panel:
        sites = pl.DataFrame({name: getattr(self, name.lower()) for name in SITE}, SITE)
        values = (pl.Series(name, _floats(text)) for name, text in self.values.items())
        return Panel(sites.with_columns(values))


def _floats(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), _STORED)
