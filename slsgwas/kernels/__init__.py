"""Compiled loops, and the bridge to the vector primitives in csrc."""
