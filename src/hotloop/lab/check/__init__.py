"""Decides whether a run gave the right answer, and reads the program's own timer."""
