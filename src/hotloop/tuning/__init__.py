"""Searching for a faster variant and confirming it."""
