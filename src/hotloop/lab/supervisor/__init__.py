"""Runs a command under a supervisor, which times it and lets none of its processes outlive hotloop."""
