"""Measurements of slsgwas beside other programs. Run `python -m benchmarks --help`."""
