"""The options of the network and of tuning."""

import click

from slsgwas.cli.options import group, option
from slsgwas.settings.models import MEASURES, RULES, Network, Screening, Tuning

NETWORK = group(
    "Network",
    Network,
    window_kb=option("KB", "Join SNPs, and clump loci, within this distance.", type=float),
    all_pairs=option(None, "Test every pair of SNPs, across chromosomes too."),
    edge_p=option("P", "An edge's r must pass Fisher's test at this level.", type=float),
    min_r=option("R", "An edge's |r| must also be above this.", type=float),
    power=option("K", "An edge weighs sign(r) |r|^K.", type=float),
)
EDGE_LIST = group(
    "Network", Network, network=option("FILE", "Use this edge list instead of computing one.")
)
TUNING = group(
    "Model and tuning",
    Tuning,
    penalty=option("LIST", "network, mcp, enet, lasso, a comma list, or all.", words=True),
    lambda_grid=option(
        "[GRID]", "auto, auto:COUNT:RATIO, FROM:TO:COUNT or a comma list.", bare="auto", words=True
    ),
    lambda2_grid=option("LIST", "Strengths of the network term.", words=True),
    alpha=option("LIST", "The elastic net's shares of lasso.", words=True),
    gamma=option("LIST", "MCP's concavity.  [default: 4.5 at 50% cases]", words=True),
    folds=option("K", "Folds of cross-validation; 0 fits one path untuned.", type=int),
    fold_groups=option("NAME", "What stays in one fold: auto, fid, none or a column."),
    measure=option(None, "What tuning optimises.", type=click.Choice(MEASURES)),
    rule=option(None, "How the model is chosen.", type=click.Choice(RULES)),
    validation=option("FILE", "Tune on these samples instead of folds, and fit the rest."),
)
SCREENING = group(
    "Screening",
    Screening,
    screen_top=option("K[,K]", "Offer only the K best single SNPs, per size.", words=True),
    screen_p=option("P", "Offer only SNPs with a single-marker p-value up to this.", type=float),
    screen_neighbours=option(None, "Also offer the screened SNPs' neighbours in the network."),
)
