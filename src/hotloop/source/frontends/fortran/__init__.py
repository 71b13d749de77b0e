"""The Fortran front end. `reader` is its entry point.

Text goes through `lexical` (cpp and source form), `structure` (units and constructs), `semantics` (names and
types) and `lowering` (the IR).
"""
