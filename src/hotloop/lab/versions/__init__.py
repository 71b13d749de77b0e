"""Several versions of a loop nest in one program, taken in turn call by call."""
