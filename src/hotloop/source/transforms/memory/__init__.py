"""Allocations and copies in C and C++."""
