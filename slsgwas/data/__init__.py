"""Genotypes, samples, variants and traits in memory."""
