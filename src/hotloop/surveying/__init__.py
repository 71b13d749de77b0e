"""What the loops of a code are like, without building it."""
