"""Keeps the original's build between commands, for as long as nothing that it depends on changes."""
