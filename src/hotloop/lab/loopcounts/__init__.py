"""Counts the jumps and calls of a run, by calling context."""
