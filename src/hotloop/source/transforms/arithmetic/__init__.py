"""Less work for the same values, and with a tolerance, cheaper operations."""
