"""What lets an innermost loop be vectorised."""
