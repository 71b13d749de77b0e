"""Builds a variant with the user's own command, and tells what the build read and made."""
