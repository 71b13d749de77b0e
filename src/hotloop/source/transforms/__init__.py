"""Small changes from one program to another, one in each file. Any of them can follow any other."""
