"""Runs the original under varied conditions, to learn which parts of its output follow them."""
