"""What each command prints, and the console that prints it."""
