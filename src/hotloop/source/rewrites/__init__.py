"""Changes to nests and directives, each with the test of its legality."""
