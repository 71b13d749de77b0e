"""The records of `tune` and `mutations`."""
