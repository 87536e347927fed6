"""`python -m slsgwas`."""

import sys

from slsgwas.cli.main import main

sys.exit(main())
