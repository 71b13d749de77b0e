"""`python -m hotloop` is the `hotloop` command."""

from hotloop.cli import main

main()
