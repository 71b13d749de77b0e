"""What hotloop needs of the machine: cores, worker processes, git, and a compiler for its C helpers."""
