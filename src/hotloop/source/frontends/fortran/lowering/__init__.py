"""Turns units, statements and expressions into the IR."""
