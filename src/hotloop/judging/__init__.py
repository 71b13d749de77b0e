"""Judges a change that someone else made: is it right, is it faster, and which of its hunks pay."""
