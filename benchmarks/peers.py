"""The programs that we are compared with: where they are, and their versions."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

DRIVERS = Path(__file__).with_name("drivers")
R_VERSION = ("-e", "cat(format(packageVersion('{}')))")
PYTHON_VERSION = ("-c", "from importlib.metadata import version; print(version('{}'))")
# Each peer's executable, and the arguments that make it print the peer's version.
# "release" is slsgwas at commit d211c3e, which the PATH cannot supply.
PEERS = {
    "glmnet": ("Rscript", R_VERSION),
    "bigsnpr": ("Rscript", R_VERSION),
    "adelie": ("python", PYTHON_VERSION),
    "skglm": ("python", PYTHON_VERSION),
    "plink1.9": ("plink1.9", ("--version",)),
    "plink2": ("plink2", ("--version",)),
    "bolt": ("bolt", ("--help",)),
    "release": ("slsgwas", ("--version",)),
}


def executable(peer: str, folder: Path) -> str:
    """From the environment FOLDER/PEER where there is one, and otherwise from the PATH."""
    name = PEERS[peer][0]
    own = str(folder / peer / "bin" / name)
    return own if shutil.which(own) or peer == "release" else name


@cache
def version(peer: str, folder: Path) -> str | None:
    """None for a peer that is absent."""
    command = [executable(peer, folder), *(word.format(peer) for word in PEERS[peer][1])]
    try:
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        return None
    return re.findall(r"\d+\.\d[\w.]*", printed)[0]
