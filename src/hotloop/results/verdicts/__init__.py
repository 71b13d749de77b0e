"""The records of `check`, `compare` and `judge`."""
