"""The records of `profile`: where the time goes, and why."""
