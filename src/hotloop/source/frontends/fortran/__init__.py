"""The Fortran front end.

Text goes through `preprocessor` (cpp), `statements` (source form), `outline` (nesting and declarations) and
`lowering` (the loop model). `reading` runs them, and `library` finds modules and included files.
"""
