"""The last steps of `tune`, from the search's best variant to the stored result."""
