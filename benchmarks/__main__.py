"""The commands of `python -m benchmarks`."""

import click

from benchmarks.speed import speed

if __name__ == "__main__":
    click.Group(commands=[speed], help="Measure slsgwas.")()
