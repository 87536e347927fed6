"""Statistical genetics on arrays: QC, LD, ancestry, association tests and allele matching."""
