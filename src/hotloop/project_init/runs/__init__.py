"""Finds a run that does real work, and proposes how to time and check it."""
