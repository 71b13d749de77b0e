"""Fortran's array statements, temporaries and arguments."""
