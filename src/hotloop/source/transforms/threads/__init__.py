"""OpenMP's directives and clauses."""
