"""The C and C++ front end. `reading` is its entrance."""
