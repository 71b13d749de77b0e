"""How run time grows with a program's parameters."""
