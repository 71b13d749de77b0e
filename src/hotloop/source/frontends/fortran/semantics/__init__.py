"""Resolves names and types."""
