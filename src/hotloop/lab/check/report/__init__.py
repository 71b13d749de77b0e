"""Tells the user what the check compares, what it leaves out, and how to change that."""
