"""Which scripts are worth trying at a place, and what each is expected to gain."""
