"""The tests that a patch makes, when it runs, of what it assumes."""
