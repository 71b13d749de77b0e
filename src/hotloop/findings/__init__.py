"""Says why a program is slow, from its samples and traces, the compiler's remarks, its build and its source."""
