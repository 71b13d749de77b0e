"""Which iterations of a nest touch the same memory, and in which order."""
