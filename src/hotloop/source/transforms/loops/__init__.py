"""Another order, or another grouping, of a nest's iterations and statements."""
