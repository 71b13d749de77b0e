"""The default search: a model of what each choice is worth, and races designed to improve it fastest."""
