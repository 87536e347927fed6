"""Joint selection of disease-associated SNPs. The functions are in `slsgwas.api`."""

__version__ = "0.2.0"
