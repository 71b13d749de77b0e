"""How two programs are timed against each other, and what the timings show."""
