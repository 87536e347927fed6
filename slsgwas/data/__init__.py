"""Input files, packed genotypes and output files."""
