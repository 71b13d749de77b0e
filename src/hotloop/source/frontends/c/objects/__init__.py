"""What functions do with whole objects: copies, allocations and streams."""
