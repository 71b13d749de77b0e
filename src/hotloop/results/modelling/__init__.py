"""The records of `fit`, `model`, `plan`, `screen` and `taint`."""
