"""Compares a run's text, arrays and bits with the original's."""
