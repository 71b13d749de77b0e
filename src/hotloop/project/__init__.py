"""What the user tells us about a project."""
