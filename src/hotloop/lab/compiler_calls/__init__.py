"""Compiler calls: catching them in any build, changing them, and reusing their objects."""
