"""Source text to loops, legal changes to loops, and loops back to text."""
