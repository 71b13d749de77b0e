"""Finds what may differ between right runs: timings, dates, stamps and last digits."""
