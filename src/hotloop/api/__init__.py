"""One typed function for each command: the only layer that chains tuning and surveying."""
