"""What a change must respect, and the run-time tests of what it assumes."""
