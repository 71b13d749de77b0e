"""The user's project as a `Testbed`: builds variants, times them and journals the trials."""
