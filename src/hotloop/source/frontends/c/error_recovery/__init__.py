"""Reads what can be read of a file that clang rejects, and marks what cannot be trusted."""
