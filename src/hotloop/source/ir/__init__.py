"""The intermediate representation: the same for every language."""
