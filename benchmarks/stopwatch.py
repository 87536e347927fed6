"""Run a command, then write its seconds and peak MB to a file: stopwatch.py FILE COMMAND...

A child inherits its parent's peak memory, so this small process stands between the two.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[2:])
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    Path(sys.argv[1]).write_text(
        f"{seconds} {peak / 2 ** (20 if sys.platform == 'darwin' else 10)}"
    )
    sys.exit(status)
