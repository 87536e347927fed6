"""The `export` command."""

from slsgwas.options import Settings, option


class Catalog(Settings):
    """What a PGS Catalog scoring file says that a model file does not know."""

    genome_build: str = option(
        "NR", "NAME", "The build of the positions, such as GRCh37; NR is not reported."
    )
    pgs_name: str | None = option(
        None, "NAME", "The score's name.  [default: the trait and the penalty]"
    )
