"""The records of `survey`, and what the user and other commands add to them."""
