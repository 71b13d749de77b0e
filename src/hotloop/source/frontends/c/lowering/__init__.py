"""Turns clang's syntax tree into the IR."""
