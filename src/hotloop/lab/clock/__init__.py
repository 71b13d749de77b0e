"""The clocks that a program under test sees."""
