"""Strategies for choosing which variants to try."""
