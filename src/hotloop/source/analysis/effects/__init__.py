"""What expressions, statements and calls read and write, across the files of a project."""
