"""What the installed compilers are, and what they can be trusted to do."""
