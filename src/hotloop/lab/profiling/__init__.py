"""A sampling profiler that needs neither root nor `perf`."""
