"""What can be shown about a program without running it."""
