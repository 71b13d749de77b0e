"""Private copies of a project. The user's own files are only read."""
