"""What changes to Fortran's arrays, procedures and formats must respect."""
