"""`slsgwas network`."""

from slsgwas.cli.flags import NETWORK, RUNNING, STUDY, Given, call, command


@command("Prepare", STUDY, [each for each in NETWORK if each.name != "network"], RUNNING)
def network(given: Given) -> None:
    """Write the signed LD network as an edge list.

    Writes PREFIX.edges.tsv, which `fit --network` reads.

    \b
    Example:
      slsgwas network --bfile study --window-kb 500 --min-r 0.3 --out ld
    """
    call(given)
