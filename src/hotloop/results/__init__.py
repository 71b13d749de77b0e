"""Versioned records of what was found, and the journal."""
