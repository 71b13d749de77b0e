"""Keeps builds and runs from writing outside their private copy, and sees which files they use."""
