"""Times two commands, or two git revisions, against each other for `hotloop compare`."""
