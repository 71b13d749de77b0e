"""The C and C++ front end. `reader` is its entry point."""
