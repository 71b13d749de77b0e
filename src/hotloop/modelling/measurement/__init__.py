"""Runs a program at points of its parameters, and turns the runs into measurements by function."""
