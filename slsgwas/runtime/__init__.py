"""Threads, memory, progress and the record of a run."""
