"""Changed nests and directives back to text, in the style of the file that they came from."""
