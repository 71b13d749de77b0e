"""Fewer and larger writes."""
