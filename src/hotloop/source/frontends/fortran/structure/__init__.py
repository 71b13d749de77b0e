"""Sorts statements into program units and constructs."""
