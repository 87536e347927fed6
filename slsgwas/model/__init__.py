"""Penalties, paths, tuning and the saved model."""
