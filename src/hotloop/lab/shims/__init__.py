"""Small libraries that are preloaded into the user's program, to change or record what it sees."""
