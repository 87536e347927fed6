"""What users can set. Each field is a flag. Nothing here imports NumPy."""
