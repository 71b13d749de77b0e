"""From the text of C, C++ and Fortran to the IR."""
