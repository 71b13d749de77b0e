"""Runs a command under a keeper, which times it and lets none of its processes outlive hotloop."""
